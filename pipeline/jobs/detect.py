"""Running one model over the videos that get detections."""

from dataclasses import replace

import torch

from extractors.shards import load_shard
from pipeline.exports.table import write_table
from pipeline.jobs.job import Job
from pipeline.localizer import Localizer
from pipeline.progress import progress_bar
from pipeline.report.timelines import timeline_record
from pipeline.results import write_detections, write_json
from wtalc.settings import DecodeSettings


def detect(job: Job, threads: int) -> None:
    torch.set_num_threads(threads)
    localizer = Localizer(job.details["model"], device="cpu", decoding=job.settings.part(DecodeSettings))
    entries = job.dataset.searched
    ranked, confident, probabilities, timelines = {}, {}, {}, {}
    with progress_bar(f"Detecting {job.folder}", len(entries), unit=" videos") as bar:
        for entry in entries:
            result, name = localizer.localize(load_shard(job.shard(entry))), entry.name
            if entry.split == "train":  # its tags say what it holds, and only the times are wanted
                result = replace(result, candidates=[f for f in result.candidates if f.label in (entry.labels or ())])
            ranked[name], confident[name], probabilities[name] = result.ranked, result.detections, result.probabilities
            timelines[name] = timeline_record(result, entry.labels or [])
            bar.update()
    write_detections(job.folder / "detections.json", ranked)
    write_detections(job.folder / "findings.json", confident)
    write_table(job.folder / "findings.csv", confident)
    write_json(job.folder / "classes.json", probabilities)
    write_json(job.folder / "timelines.json", timelines)
