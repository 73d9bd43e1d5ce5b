# This machine's CPUs, even if it has a GPU.
cores: all
config:
  - device=cpu
