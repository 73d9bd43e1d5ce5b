"""What each rule runs: `python -m pipeline.jobs JOB THREADS LOG`."""
