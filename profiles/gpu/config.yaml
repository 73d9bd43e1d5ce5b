# This machine's GPUs. Each gets its own extraction jobs and an equal share of the cores.
cores: all
config:
  - device=cuda
