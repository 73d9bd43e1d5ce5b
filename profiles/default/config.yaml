# Snakemake applies this to every run of the Snakefile beside it.
scheduler: greedy
# After a kill, the same command goes on. wtalc holds a lock of its own, which a killed run cannot leave behind.
rerun-incomplete: true
nolock: true
