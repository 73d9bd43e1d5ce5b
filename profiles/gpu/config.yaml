# This machine's GPUs. Each gets its own extraction jobs and an equal share of the cores.
cores: all
configfile: settings.yaml  # not `config`, which --config on the command line would replace whole
