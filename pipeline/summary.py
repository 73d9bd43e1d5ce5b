"""A run's figures over its seeds, as a table."""

import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tabulate import tabulate

from pipeline.results import load_json


def spread(values: Sequence[float | None]) -> str:
    """The mean, and with several seeds their standard deviation."""
    known = [value for value in values if value is not None]
    if not known:
        return "-"
    return f"{statistics.mean(known):.1f}" + (f" ± {statistics.stdev(known):.1f}" if len(known) > 1 else "")


def map_cells(seeds: Sequence[dict[str, Any]]) -> list[str]:
    by_iou = [spread([seed["detection_map"][iou] for seed in seeds]) for iou in seeds[0]["detection_map"]]
    return [*by_iou, spread([seed["average_map"] for seed in seeds])]


def detection_table(name: str, seeds: Sequence[dict[str, Any]]) -> list[list[str]]:
    """With its header row. Empty if the data set has no segments."""
    if not seeds[0]["detection_map"]:
        return []
    return [
        ["IoU", *seeds[0]["detection_map"], "Average"],
        [name, *map_cells(seeds)],
        ["Whole videos, true tags", *map_cells([seeds[0]["whole_video_baseline"]])],
    ]


def text_table(rows: list[list[str]], text_columns: int = 1) -> str:
    alignments = ["left"] * text_columns + ["right"] * (len(rows[0]) - text_columns)
    return tabulate(rows, "firstrow", disable_numparse=True, colalign=alignments)


def summarise(folder: Path, runs: Sequence[Path]) -> str:
    seeds, lines = [load_json(run / "metrics.json") for run in runs], [""]
    if table := detection_table(folder.name, seeds):
        lines += [f"Detection mAP (%), {seeds[0]['protocol']} protocol", text_table(table)]
    if seeds[0]["classification_map"] is not None:
        lines.append(f"Classification mAP (%): {spread([seed['classification_map'] for seed in seeds])}")
    files = {
        "Detections": runs[0] / "findings.csv",
        "Model": runs[0] / "model.safetensors",
        "Report": folder / "report.html",
    }
    return "\n".join([*lines, *(f"{name}: {path}" for name, path in files.items())])
