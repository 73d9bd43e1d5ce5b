"""Scoring one model's detections."""

from statistics import median
from typing import Any

from extractors.shards import ShardRows
from pipeline.jobs.job import Job
from pipeline.results import FORMAT_VERSION, load_json, read_detections, write_json
from pipeline.scoring import classification_metric, dataset_truth, detection_metrics, whole_video_baseline
from wtalc.evaluation import PAPER_ROW_SECONDS


def evaluate(job: Job, _: int) -> None:
    truth, detections = dataset_truth(job.dataset), read_detections(job.folder / "detections.json")
    timings = {entry.name: ShardRows(job.shard(entry)).timing for entry in job.dataset.split("test")}
    row_seconds = median([timing.stride_seconds for timing in timings.values()] or [PAPER_ROW_SECONDS])
    baseline = whole_video_baseline(truth, {name: timing.duration_seconds for name, timing in timings.items()})
    metrics: dict[str, Any] = {"version": FORMAT_VERSION} | detection_metrics(
        detections, truth, job.settings, row_seconds
    )
    metrics["classification_map"] = classification_metric(load_json(job.folder / "classes.json"), truth)
    metrics["whole_video_baseline"] = detection_metrics(baseline, truth, job.settings, row_seconds)
    del metrics["whole_video_baseline"]["class_ap"]
    metrics["average_map_by_half"] = {
        name: detection_metrics(detections, half, job.settings, row_seconds)["average_map"]
        for name, half in zip("AB", truth.halves(), strict=True)
    }
    metrics["row_seconds"] = row_seconds
    write_json(job.folder / "metrics.json", metrics, indent=True)
