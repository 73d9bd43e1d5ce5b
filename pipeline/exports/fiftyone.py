"""`labels.json` of a FiftyOne temporal detection data set."""

import math
from pathlib import Path

from pipeline.exports.naming import file_stems
from pipeline.manifests.finder import Finder
from pipeline.results import Ranked, write_json


def export(videos: Ranked, out: Path, _: Finder) -> None:
    everything, stems = [detection for found in videos.values() for detection in found], file_stems(videos)
    classes = sorted({label for label, *_ in everything})
    # A ranked list's scores are unbounded, and FiftyOne wants 0 to 1. The arctangent keeps their order.
    bounded = all(0 <= score <= 1 for *_, score in everything)
    labels = {
        stems[video]: [
            {"label": label, "confidence": score if bounded else 0.5 + math.atan(score) / math.pi, "timestamps": bounds}
            for label, *bounds, score in found
        ]
        for video, found in videos.items()
    }
    write_json(out / "labels.json", {"classes": classes, "labels": labels})
