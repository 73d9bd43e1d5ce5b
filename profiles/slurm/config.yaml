# Memory and time come from the rules, and grow with each retry. Add device=cuda to --config to ask for GPUs.
executor: slurm
jobs: 100
retries: 2
keep-going: true
latency-wait: 60
set-threads:
  flow: 8
  tune: 8
  extract: 8
