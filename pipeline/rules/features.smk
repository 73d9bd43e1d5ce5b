# A job's output is a small receipt, so a failed job takes no shard with it.


rule weights:
    """Download the checkpoints if need be, and check that they fit the backbone."""
    input:
        job="{jobs}/weights-{key}.job",
    output:
        receipt="{jobs}/weights-{key}.receipt",
    log:
        "{jobs}/logs/weights-{key}.log",
    localrule: True
    conda:
        session.environment
    params:
        runner=session.runner,
    shell:
        "{params.runner} {input.job:q} {log:q}"


rule flow:
    """With keep_flow=true: compute optical flow on CPUs, and keep it in the store."""
    input:
        job="{jobs}/flow-{key}.job",
        earlier=session.receipts_needed("flow"),
    output:
        receipt="{jobs}/flow-{key}.receipt",
    log:
        "{jobs}/logs/flow-{key}.log",
    benchmark:
        "{jobs}/logs/flow-{key}.tsv"
    conda:
        session.environment
    threads: session.cores
    resources:
        mem_mb=session.extraction_memory,
        runtime=session.extraction_minutes,
    params:
        runner=session.runner,
    shell:
        "{params.runner} {input.job:q} {log:q}"


rule tune:
    """For features=untrimmednet: fine-tune the backbone on the training videos' tags."""
    input:
        job="{jobs}/tune-{key}.job",
        earlier=session.receipts_needed("tune"),
    output:
        receipt="{jobs}/tune-{key}.receipt",
    log:
        "{jobs}/logs/tune-{key}.log",
    benchmark:
        "{jobs}/logs/tune-{key}.tsv"
    conda:
        session.environment
    threads: session.cores
    resources:
        mem_mb=session.training_memory,
        runtime=session.training_minutes,
        gpu=session.gpu,
    params:
        runner=session.runner,
    shell:
        "{params.runner} {input.job:q} {log:q}"


rule extract:
    """Turn a batch of videos into shards."""
    input:
        job="{jobs}/extract-{key}.job",
        earlier=session.receipts_needed("extract"),
    output:
        receipt="{jobs}/extract-{key}.receipt",
    log:
        "{jobs}/logs/extract-{key}.log",
    benchmark:
        "{jobs}/logs/extract-{key}.tsv"
    conda:
        session.environment
    threads: session.cores_per_gpu
    resources:
        mem_mb=session.extraction_memory,
        runtime=session.extraction_minutes,
        gpu=session.gpu,
    params:
        runner=session.runner,
    shell:
        "{params.runner} {input.job:q} {log:q}"


rule collect:
    """Stop here, naming every bad video, unless all shards were made."""
    input:
        job="{jobs}/collect-{key}.job",
        earlier=session.receipts_needed("collect"),
    output:
        marker="{jobs}/collect-{key}.receipt",
    log:
        "{jobs}/logs/collect-{key}.log",
    wildcard_constraints:
        key=session.pending_markers,
    retries: 0
    localrule: True
    conda:
        session.environment
    params:
        runner=session.runner,
    shell:
        "{params.runner} {input.job:q} {log:q}"
