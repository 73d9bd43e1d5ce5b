"""Every measured figure of speed and memory: `python -m benchmarks --help`."""
