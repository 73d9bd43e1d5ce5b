# This machine's CPUs, even if it has a GPU.
cores: all
configfile: settings.yaml  # not `config`, which --config on the command line would replace whole
