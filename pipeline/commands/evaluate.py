import statistics
from collections.abc import Sequence
from pathlib import Path

import orjson
from pydantic import FiniteFloat, RootModel

from pipeline.errors import say
from pipeline.manifests.activitynet import read_json
from pipeline.results import read_detections
from pipeline.scoring import align, classification_metric, detection_metrics, read_truth, truth_names
from pipeline.settings import ScoreSettings, validated
from pipeline.summary import map_cells, text_table
from wtalc.evaluation import PAPER_ROW_SECONDS

Probabilities = RootModel[dict[str, dict[str, FiniteFloat]]]


def evaluate(
    detections: Path,
    truth: str,
    split: str | None,
    protocol: str | None,
    ious: Sequence[float],
    classes: Path | None,
    row_seconds: float | None,
    data: Path | None,
    as_json: bool,
) -> None:
    known = read_truth(truth, split, data)
    given = {name: value for name, value in {"protocol": protocol, "ious": list(ious)}.items() if value}
    settings = validated(ScoreSettings, known.settings.model_dump() | given)
    found, notes = align(read_detections(detections), known, settings.protocol)
    for note in [*known.notes, *notes]:
        say(f"Note: {note}")
    metrics = detection_metrics(found, known, settings, row_seconds or PAPER_ROW_SECONDS)
    metrics["classification_map"] = None
    beside = detections.with_name("classes.json")
    if classes or (detections.name == "detections.json" and beside.exists()):
        scores = validated(Probabilities, read_json(classes or beside), classes or beside, "key").root
        names = truth_names(set(scores), known)
        metrics["classification_map"] = classification_metric({names[video]: scores[video] for video in scores}, known)
    if as_json:
        print(orjson.dumps(metrics, option=orjson.OPT_INDENT_2).decode())
        return
    rows = [
        [label, *(f"{ap:.1f}" for ap in [*aps.values(), statistics.mean(aps.values())])]
        for label, aps in metrics["class_ap"].items()
    ]
    print(f"Detection AP (%), {settings.protocol} protocol")
    print(text_table([["IoU", *metrics["detection_map"], "Average"], *rows, ["mAP", *map_cells([metrics])]]))
    if metrics["classification_map"] is not None:
        print(f"Classification mAP (%): {metrics['classification_map']:.1f}")
