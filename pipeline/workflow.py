"""What the Snakefile and its rules ask of the plan. Imports no torch."""

import contextlib
import shlex
import sys
import time
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from extractors.hardware import gpu_count
from pipeline.errors import exit_on_user_error, say
from pipeline.jobs.job import Job
from pipeline.manifests.check import describe
from pipeline.manifests.manifest import open_manifest
from pipeline.plan import Plan, method_folder
from pipeline.results import INDEX, write_index
from pipeline.shipped import PACKAGE, SHIPPED
from pipeline.store_users import record_use
from pipeline.summary import summarise

SLOWEST_SECONDS_PER_SECOND = 10  # of one core for a second of footage, with room to spare


class Session:
    """Snakemake reads the Snakefile again on a cluster's nodes. There the plan is made only if the job needs it."""

    environment = str(SHIPPED / "envs" / "wtalc.yaml")

    def __init__(self, config: Mapping[str, Any], workflow: Any) -> None:
        self.workflow, self.began = workflow, time.time()
        methods = {str(method).lower() for method in workflow.deployment_settings.deployment_method}
        self.python = "python" if "conda" in methods else shlex.quote(sys.executable)
        self.pending_markers = "(?!)"
        with exit_on_user_error():
            self.manifest = open_manifest(config)
            self.settings = self.manifest.settings
            self.gpus = 0 if self.settings.device == "cpu" or not workflow.is_main_process else gpu_count()
            self.gpu = int(self.gpus > 0 or self.settings.device == "cuda")
            if workflow.is_main_process:
                self._begin()

    def _begin(self) -> None:
        folder = method_folder(self.manifest)
        if not self.workflow.output_settings.dryrun:
            # Unlike Snakemake's own lock, this one ends with the process, however that ends.
            self.lock = FileLock(folder / ".jobs" / "run.lock", is_singleton=True)
            try:
                self.lock.acquire(timeout=0)
            except Timeout:
                say(f"Another run is writing to {folder}; waiting for it.")
                self.lock.acquire()
            record_use(self.manifest)
        say("\n".join([describe(self.plan.dataset), *(f"Note: {note}" for note in self.plan.dataset.notes)]))
        self.plan.features.write()
        self.pending_markers = "|".join(self.plan.features.pending) or self.pending_markers

    @cached_property
    def plan(self) -> Plan:
        return Plan(self.manifest, self.gpus)

    @property
    def cores(self) -> int:
        return int(self.workflow.global_resources["_cores"].value or 1)

    @property
    def cores_per_gpu(self) -> int:
        return max(self.cores // max(self.gpus, 1), 1)

    def runner(self, _: Any, threads: int) -> str:
        """Snakemake does not track a parameter that depends on `threads`, so a moved environment reruns nothing."""
        return f"PYTHONPATH={shlex.quote(str(PACKAGE.parent))} {self.python} -P -m pipeline.jobs {threads}"

    def receipts_needed(self, stage: str) -> Callable[[Any], list[str]]:
        return lambda wildcards: list(map(str, _read_job(f"{wildcards.jobs}/{stage}-{wildcards.key}.job").needs))

    def extraction_memory(self, _: Any, threads: int, attempt: int) -> int:
        return attempt * (2000 + 4000 * self.gpu + 400 * threads)

    def extraction_minutes(self, _: Any, input: Any, threads: int, attempt: int) -> int:
        footage = sum(entry.seconds for entry in _read_job(input.job).entries)
        return attempt * round(10 + footage * SLOWEST_SECONDS_PER_SECOND / threads / 60)

    def training_memory(self, _: Any, attempt: int) -> int:
        return attempt * round(3000 + 3000 * self.gpu + 1100 * self.settings.cache_gb)

    def training_minutes(self, _: Any, attempt: int) -> int:
        return attempt * 240  # a job that runs out of time resumes from its checkpoint

    def finish(self) -> None:
        plan = self.plan
        index = plan.folder.parent / INDEX
        write_index(index, {entry.name: plan.template.shard(entry) for entry in plan.dataset.entries})
        if not plan.written:
            say(f"Features: {index} names each video's shard; `wtalc export-features` writes them as .npy files.")
        used = {plan.template.dataset_file, *map(Path, [*plan.written.values(), *plan.features.markers])}
        for pattern in ("*.job", "*.receipt", "dataset-*.json"):
            for path in set(plan.jobs_folder.glob(pattern)) - used:
                path.unlink(missing_ok=True)
        for stage, folder in plan.written:
            if stage == "report":
                say(summarise(Path(folder), plan.runs(Path(folder))[""]))
            elif stage == "compare":
                say(f"Comparison: {folder}/comparison.html")

    def explain_failure(self) -> None:
        """Repeat the failed jobs' messages, which Snakemake's own account has scrolled away."""
        with contextlib.suppress(OSError):
            logs = [log for log in self.plan.folder.glob("**/logs/*.log") if log.stat().st_mtime >= self.began]
            for message in sorted({text for log in logs if (text := log.read_text()).startswith("Error")}):
                say(f"\n{message}")


def _read_job(path: str) -> Job:
    return Job.model_validate_json(Path(path).read_bytes())
