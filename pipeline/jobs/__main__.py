import contextlib
import os
import pkgutil
import sys
import tempfile
from pathlib import Path

from filelock import FileLock, Timeout

from extractors.backbones import recipe_name
from extractors.files import write_whole
from pipeline.errors import exit_on_user_error, say
from pipeline.jobs.job import Job
from pipeline.results import write_json

# Named, not imported, so that a job without tensors never loads torch.
RECEIPT_STAGES = {
    "weights": "pipeline.jobs.features:check_weights",
    "flow": "pipeline.jobs.features:keep_flow",
    "tune": "pipeline.jobs.tune:tune",
    "extract": "pipeline.jobs.features:extract_batch",
    "collect": "pipeline.jobs.features:collect",
}
FOLDER_STAGES = {
    "train": "pipeline.jobs.train:train",
    "detect": "pipeline.jobs.detect:detect",
    "evaluate": "pipeline.jobs.evaluate:evaluate",
    "report": "pipeline.report.run_page:write_report",
    "compare": "pipeline.report.comparison_page:write_comparison",
}


def claim_gpu(count: int, held: contextlib.ExitStack) -> None:
    """Narrow this process to a GPU that no other job holds. Snakemake counts GPUs but does not hand them out."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(count)))).split(",")
    chosen = visible[os.getpid() % len(visible)]
    for gpu in visible:
        with contextlib.suppress(Timeout):
            held.enter_context(FileLock(Path(tempfile.gettempdir(), f"wtalc-{os.getuid()}-gpu{gpu}.lock"), timeout=0))
            chosen = gpu
            break
    os.environ["CUDA_VISIBLE_DEVICES"] = chosen


def main(path: Path, threads: int, log: Path) -> None:
    def report(message: str) -> None:
        say(message)
        with contextlib.suppress(OSError):
            log.write_text(message + "\n")

    with exit_on_user_error(report), contextlib.ExitStack() as held:
        job = Job.model_validate_json(path.read_bytes())
        recipe_name(job.settings.features)  # runs the file of a user's own backbone
        if job.gpus > 1 and job.stage in ("tune", "extract", "train"):
            claim_gpu(job.gpus, held)
        if job.stage in RECEIPT_STAGES:
            write_json(job.receipt, pkgutil.resolve_name(RECEIPT_STAGES[job.stage])(job, threads) or {})
        else:
            job.stamp.unlink(missing_ok=True)
            pkgutil.resolve_name(FOLDER_STAGES[job.stage])(job, threads)
            write_whole(job.stamp, job.key.encode())
        log.write_text(f"Finished {path}\n")


if __name__ == "__main__":
    main(Path(sys.argv[2]), int(sys.argv[1]), Path(sys.argv[3]))
