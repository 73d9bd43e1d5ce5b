"""The jobs that fill the store. Each returns its receipt: the cause of failure, by video."""

import contextlib

from extractors.errors import VideoError
from extractors.extraction import extract
from extractors.hardware import HardwareSettings
from extractors.recipe import FlowRecipe, Recipe
from extractors.shards import save_shard
from pipeline.jobs.job import Job
from pipeline.manifests.check import offer_exclusion
from pipeline.manifests.dataset import Problems
from pipeline.progress import FootageProgress
from pipeline.results import load_json


def check_weights(job: Job, _: int) -> None:
    from extractors.networks import build_network

    assert isinstance(job.recipe, Recipe)
    for stream in job.recipe.weights:
        build_network(job.recipe.features, stream, job.settings.weights_file(job.recipe.features, stream))


def _run(job: Job, recipe: Recipe | FlowRecipe, hardware: HardwareSettings, threads: int) -> dict[str, str]:
    with contextlib.closing(FootageProgress(job.title, job.videos)) as progress:
        failures = extract(job.videos, recipe, job.store, job.settings, hardware, threads, progress)
    return {video: str(failure) for video, failure in failures.items()}


def keep_flow(job: Job, threads: int) -> dict[str, str]:
    recipe = job.recipe.flow_recipe if isinstance(job.recipe, Recipe) else None
    return _run(job, recipe, HardwareSettings(device="cpu"), threads) if recipe else {}


def extract_batch(job: Job, threads: int) -> dict[str, str]:
    if isinstance(job.recipe, Recipe):
        return _run(job, job.recipe, job.settings, threads)
    failures = {}
    for entry, shard in zip(job.entries, job.published.shards(job.entries) if job.published else (), strict=True):
        if isinstance(shard, VideoError):
            failures[entry.content_id] = f"{entry.name}: {shard}"
        else:
            save_shard(job.shard(entry), shard)
    return failures


def collect(job: Job, _: int) -> None:
    refuse_bad_videos(job, {})


def refuse_bad_videos(job: Job, causes: dict[str, str]) -> None:
    """Those in `causes`, and those in the receipts of the jobs before this one."""
    causes = causes | {video: cause for receipt in job.needs for video, cause in load_json(receipt).items()}
    bad = [entry for entry in job.dataset.entries if entry.content_id in causes]
    if bad:
        advice = offer_exclusion(job.dataset, job.settings, [entry.name for entry in bad])
        problems = Problems(f"{entry.where}: {causes[entry.content_id]}" for entry in bad)
        problems.raise_if_any(f"The other videos' features are kept. Nothing was trained.\n{advice}")
