"""A run's `report.html`."""

import platform
import statistics
from collections import Counter
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from extractors.shards import ShardRows
from pipeline.jobs.job import Job
from pipeline.manifests.check import describe
from pipeline.manifests.dataset import some
from pipeline.report.page import Chart, Page, Table
from pipeline.report.timelines import media
from pipeline.results import load_json
from pipeline.scoring import dataset_truth
from pipeline.summary import detection_table, spread
from wtalc.diagnosis import diagnose
from wtalc.segments import Segments

LIBRARIES = "wtalc", "torch", "numba", "av", "numpy", "snakemake"


def write_report(job: Job, _: int) -> None:
    runs, path = [Path(run) for run in job.details["runs"][""]], job.folder / "report.html"
    seeds = [load_json(run / "metrics.json") for run in runs]
    page = Page(
        title=f"{job.dataset.name} · {job.folder.parent.name} · {job.settings.method}",
        subtitle=f"{describe(job.dataset)}. Figures are over {len(runs)} seed{'s' * (len(runs) > 1)}; "
        f"curves and videos show {runs[0].name}.",
        headlines=_headlines(seeds),
        notes=job.dataset.notes + _damage(job),
        tables=[*_figures(job, seeds), *_provenance(job)],
        classes=job.dataset.classes,
        videos=_videos(job, load_json(runs[0] / "timelines.json"), path),
    )
    curves = load_json(runs[0] / "training.json")["curves"]
    losses = {name: [(point["step"], point[name], 0.0) for point in curves] for name in curves[0] if name != "step"}
    page.charts.append(Chart("Training losses", "step", losses))
    page.write(path)


def _headlines(seeds: list[dict[str, Any]]) -> list[tuple[str, str, str]]:
    first, lines = seeds[0], []
    if ious := list(first["detection_map"]):
        rules = f"IoU {ious[0]} to {ious[-1]}, {first['protocol']} protocol"
        lines.append((spread([seed["average_map"] for seed in seeds]), "Detection mAP", rules))
        lines.append((spread([first["whole_video_baseline"]["average_map"]]), "Baseline", "whole videos, true tags"))
    if first["classification_map"] is not None:
        lines.append((spread([seed["classification_map"] for seed in seeds]), "Classification mAP", "of whole videos"))
    return lines


def _figures(job: Job, seeds: list[dict[str, Any]]) -> list[Table]:
    rows = detection_table(job.settings.method, seeds)
    if not rows:
        return []
    by_class = [["Class", *rows[0][1:]]]
    for label in seeds[0]["class_ap"]:
        values = [list(seed["class_ap"][label].values()) for seed in seeds]
        by_class.append([label, *map(spread, zip(*values, strict=True)), spread(list(map(statistics.mean, values)))])
    note = f"{seeds[0]['protocol']} protocol" + "; mean and standard deviation over seeds" * (len(seeds) > 1)
    return [Table("Detection mAP (%)", rows, note), Table("AP per class (%)", by_class, note, len(by_class) > 11)]


def _provenance(job: Job) -> list[Table]:
    settings = job.settings.model_dump() | {"steps": job.settings.steps_for(len(job.dataset.split("train")))}
    # A page gets passed around, so it names files without the folders of the user's machine.
    settings = {name: value.name if isinstance(value, Path) else value for name, value in settings.items()}
    settings["dataset"] = job.dataset.name
    versions = {name: found.version for name in LIBRARIES for found in distributions(name=name)}
    counts = Counter((label, entry.split) for entry in job.dataset.entries for label in entry.labels or ())
    tables: dict[str, list[Any]] = {
        "Data": [["Class", "Training videos", "Test videos"]]
        + [[label, counts[label, "train"], counts[label, "test"]] for label in job.dataset.classes],
        "Videos left out": [["Video", "Why"], *job.dataset.left_out.items()],
        "Settings": [["Setting", "Value"], *((name, value) for name, value in settings.items() if value is not None)],
        "Feature recipe": [["Part", "Value"], *job.recipe.model_dump().items()],
        "Versions": [["Software", "Version"], ["python", platform.python_version()], *versions.items()],
    }
    return [Table(title, rows, folded=True, numeric=False) for title, rows in tables.items() if len(rows) > 1]


def _damage(job: Job) -> list[str]:
    damaged = [entry.name for entry in job.dataset.entries if ShardRows(job.shard(entry)).damaged_packets]
    return [f"Some videos have damaged packets, over which the last good picture is held: {some(damaged, 50)}."] * bool(
        damaged
    )


def _videos(job: Job, timelines: dict[str, Any], page: Path) -> list[dict[str, Any]]:
    entries, truth = job.dataset.searched, dataset_truth(job.dataset)
    scored = truth.tags.keys() - truth.unscored if len(truth.segments) else set()
    records = {
        entry.name: timelines[entry.name]
        | {"name": entry.name, "tags": entry.labels, "truth": [] if entry.name in scored else None}
        | media(Path(entry.path) if job.recipe.from_videos else None, job.shard(entry), page, len(entries))
        for entry in entries
    }
    found = [(name, detection) for name in sorted(scored) for detection in records[name]["detections"]]
    segments = truth.segments[truth.segments.in_videos(scored)]
    verdicts, noticed = diagnose(Segments.of((name, *detection) for name, detection in found), segments)
    for (_, detection), verdict in zip(found, verdicts, strict=True):
        detection.append(verdict)
    for name, label, bounds, score in zip(
        segments.videos, segments.labels, segments.bounds.tolist(), noticed, strict=True
    ):
        records[name]["truth"].append([label, *bounds, score])
    return list(records.values())
