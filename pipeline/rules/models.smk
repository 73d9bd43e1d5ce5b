rule train:
    input:
        job=lambda wildcards: session.plan.job("train", wildcards.folder),
        features=lambda _: session.plan.features.training_marker,
    output:
        model="{folder}/model.safetensors",
        curves="{folder}/training.json",
    log:
        "{folder}/logs/train.log",
    benchmark:
        "{folder}/logs/train.tsv"
    conda:
        session.environment
    threads: 4
    resources:
        mem_mb=session.training_memory,
        runtime=session.training_minutes,
        gpu=session.gpu,
    params:
        runner=session.runner,
    shell:
        "{params.runner} {input.job:q} {log:q}"


rule detect:
    input:
        job=lambda wildcards: session.plan.job("detect", wildcards.folder),
        model=lambda wildcards: session.plan.model_of(wildcards.folder),
        features=lambda _: session.plan.features.markers,
    output:
        detections="{folder}/detections.json",
        classes="{folder}/classes.json",
        findings="{folder}/findings.json",
        table="{folder}/findings.csv",
        timelines="{folder}/timelines.json",
    log:
        "{folder}/logs/detect.log",
    conda:
        session.environment
    threads: 4
    resources:
        mem_mb=session.training_memory,
        runtime=session.training_minutes,
    params:
        runner=session.runner,
    shell:
        "{params.runner} {input.job:q} {log:q}"


rule evaluate:
    input:
        job=lambda wildcards: session.plan.job("evaluate", wildcards.folder),
        detections="{folder}/detections.json",
        classes="{folder}/classes.json",
    output:
        metrics="{folder}/metrics.json",
    log:
        "{folder}/logs/evaluate.log",
    localrule: True
    conda:
        session.environment
    params:
        runner=session.runner,
    shell:
        "{params.runner} {input.job:q} {log:q}"
