"""What each rule runs: `python -m pipeline.jobs THREADS JOB LOG`."""
