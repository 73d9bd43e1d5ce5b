rule report_page:
    input:
        job=lambda wildcards: session.plan.job("report", wildcards.folder),
        runs=lambda wildcards: session.plan.run_files(wildcards.folder),
    output:
        page=report("{folder}/report.html", category="Results"),
    log:
        "{folder}/logs/report.log",
    localrule: True
    conda:
        session.environment
    params:
        runner=session.runner,
    shell:
        "{params.runner} {input.job:q} {log:q}"


rule comparison_page:
    input:
        job=lambda wildcards: session.plan.job("compare", wildcards.folder),
        runs=lambda wildcards: session.plan.run_files(wildcards.folder),
    output:
        page=report("{folder}/comparison.html", category="Results"),
        figures="{folder}/comparison.json",
    log:
        "{folder}/logs/comparison.log",
    localrule: True
    conda:
        session.environment
    params:
        runner=session.runner,
    shell:
        "{params.runner} {input.job:q} {log:q}"
