"""The pages of the targets `experiments` (the paper's tables and figure 3) and `ablations`."""

import statistics
from pathlib import Path
from typing import Any

from pipeline.comparisons import CROP_SECONDS, MIL_WEIGHTS
from pipeline.jobs.job import Job
from pipeline.manifests.check import describe
from pipeline.plan import companion_figures
from pipeline.report.page import Chart, Page, Table
from pipeline.results import FORMAT_VERSION, load_json, read_detections, write_json
from pipeline.scoring import dataset_truth, detection_metrics
from pipeline.settings import ScoreSettings
from pipeline.summary import map_cells, spread

LOSSES = {"mil": "MILL", "mil_casl": "MILL + CASL"}
Variants = dict[str, list[dict[str, Any]]]


def write_comparison(job: Job, _: int) -> None:
    is_paper = job.folder.name == "experiments"
    variants = {
        name: [_figures(job, Path(run), is_paper) for run in runs] for name, runs in job.details["runs"].items()
    }
    own = {"version": FORMAT_VERSION, "dataset": job.dataset.name, "paper": job.details["paper"], "variants": variants}
    seeds = len(next(iter(variants.values())))
    page = Page(
        title=f"{job.dataset.name} · {job.folder.parents[1].name} · {job.folder.name}",
        subtitle=f"{describe(job.dataset)}. Means and standard deviations over {seeds} seed{'s' * (seeds > 1)}.",
        notes=job.dataset.notes,
    )
    if is_paper:
        companion = own["paper"]["companion"] and companion_figures(job.folder, own["paper"]["companion"])
        sets = [own, load_json(companion)] if companion and companion.exists() else [own]
        page.tables, page.charts = _paper_tables(sets, job.folder.parents[1].name), _figure_3(variants)
    page.tables.append(_every_variant(variants, folded=is_paper))
    write_json(job.folder / "comparison.json", own, indent=True)
    page.write(job.folder / "comparison.html")


def _figures(job: Job, run: Path, is_paper: bool) -> dict[str, Any]:
    figures: dict[str, Any] = load_json(run / "metrics.json")
    figures["seconds_per_step"] = load_json(Path(job.details["models"][str(run)]).with_name("training.json"))[
        "seconds_per_step"
    ]
    if is_paper and job.details["paper"]["detection"]:
        detections, truth = read_detections(run / "detections.json"), dataset_truth(job.dataset)
        columns = {iou for row in job.details["paper"]["detection"].values() for iou in row} - {"average"}
        in_table, averaged = (
            detection_metrics(detections, truth, ScoreSettings(protocol="wtalc", ious=ious), figures["row_seconds"])
            for ious in (list(map(float, columns)), job.settings.ious)
        )
        figures["as_in_paper"] = in_table | {"average_map": averaged["average_map"]}
    return figures


def _paper_tables(sets: list[dict[str, Any]], features: str) -> list[Table]:
    detection: list[list[str]] = []
    classification = [["", "mAP"]]
    first = sets[0]["variants"]["mil"][0]
    first = first.get("as_in_paper", first)
    for each in sets:
        for variant, losses in LOSSES.items():
            seeds, name = each["variants"][variant], f"{each['dataset']}, {losses}, {features}"
            detection.append([name, *map_cells([seed.get("as_in_paper", seed) for seed in seeds])])
            classification.append([name, spread([seed["classification_map"] for seed in seeds])])
        for name, row in each["paper"]["detection"].items():
            cells = [str(row.get(column, "-")) for column in [*first["detection_map"], "average"]]
            detection.append([f"{each['dataset']}, {name} (the paper)", *cells])
        classification += [
            [f"{each['dataset']}, {k} (the paper)", str(v)] for k, v in each["paper"]["classification"].items()
        ]
    header = ["IoU", *first["detection_map"], "Average"]
    return [
        Table("Detection mAP (%): tables 1 and 2", [header, *detection], f"{first['protocol']} protocol"),
        Table("Classification mAP (%): tables 3 and 4", classification),
    ]


def _figure_3(variants: Variants) -> list[Chart]:
    def points(prefix: str, xs: tuple[float, ...], figure: str, iou: str = "", scale: float = 1) -> list[Any]:
        columns = [
            [scale * (seed[figure][iou] if iou else seed[figure]) for seed in variants[f"{prefix}_{x}"]] for x in xs
        ]
        spreads = [statistics.stdev(column) if len(column) > 1 else 0.0 for column in columns]
        return list(zip(xs, map(statistics.mean, columns), spreads, strict=True))

    first = variants["mil"][0]
    ious, protocol = list(first["detection_map"])[::2][:4], f"{first['protocol']} protocol"
    by_weight, by_crop = (
        {f"IoU {iou}": points(prefix, xs, "detection_map", iou) for iou in ious}
        for prefix, xs in (("mil_weight", MIL_WEIGHTS), ("crop_seconds", CROP_SECONDS))
    )
    times = {"ms per step": points("crop_seconds", CROP_SECONDS, "seconds_per_step", scale=1000)}
    charts = [
        Chart(f"Figure 3a: mAP against the loss weight ({protocol})", "weight of the MIL loss", by_weight),
        Chart(f"Figure 3b: mAP against the crop length ({protocol})", "crop length (s)", by_crop, logarithmic=True),
        Chart("Figure 3b: training time against the crop length", "crop length (s)", times, logarithmic=True),
    ]
    return [chart for chart in charts if chart.series]


def _every_variant(variants: Variants, folded: bool) -> Table:
    first = next(iter(variants.values()))[0]
    rows = [["IoU", *first["detection_map"], "Average", "Half A", "Half B", "Classification"]]
    for name, seeds in variants.items():
        halves = [spread([seed["average_map_by_half"][half] for seed in seeds]) for half in "AB"]
        rows.append([name, *map_cells(seeds), *halves, spread([seed["classification_map"] for seed in seeds])])
    note = f"{first['protocol']} protocol. Halves A and B are alternate test videos, in order of tags and name."
    return Table("Every variant: mAP (%)", rows, note, folded)
