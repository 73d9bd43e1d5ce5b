"""Our evaluator beside a loop over data frames, which is how ActivityNet's script goes about it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from benchmarks.measure import WTALC, Inputs, Rows, cost, seconds
from pipeline.results import read_detections
from pipeline.scoring import read_truth
from wtalc.evaluation import IOUS, detection_ap
from wtalc.segments import Segments, overlap


def frame(segments: Segments) -> pd.DataFrame:
    starts, ends = segments.bounds.T
    return pd.DataFrame(
        {"video": segments.videos, "label": segments.labels, "start": starts, "end": ends, "score": segments.scores}
    )


def looped_ap(detections: Segments, truth: Segments, ious: Sequence[float] = IOUS) -> dict[str, list[float]]:
    """The `activitynet` protocol, one detection at a time."""
    everything, table = frame(detections), {}
    for label, true in frame(truth).groupby("label"):
        found, by_video = (
            everything[everything.label == label].sort_values("score", ascending=False),
            true.groupby("video"),
        )
        hits, taken = np.zeros((len(ious), len(found))), set()
        for rank, (_, each) in enumerate(found.iterrows()):
            if each.video in by_video.groups:
                rivals = by_video.get_group(each.video).reset_index()
                overlaps = overlap(each[["start", "end"]].to_numpy(float), rivals[["start", "end"]].to_numpy())
                for level, iou in enumerate(ious):
                    passing = ((level, rivals.loc[n]["index"]) for n in overlaps.argsort()[::-1] if overlaps[n] >= iou)
                    if free := next((key for key in passing if key not in taken), None):
                        taken.add(free)
                        hits[level, rank] = 1
        precision = hits.cumsum(axis=1) / np.arange(1, len(found) + 1)
        envelope = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
        table[str(label)] = (100 * (envelope * hits).sum(axis=1) / len(true)).tolist()
    return table


def measure(inputs: Inputs) -> Rows:
    detections, truth = read_detections(inputs["detections"]), read_truth(str(inputs["thumos"]), "test").segments
    yield [f"{len(detections):,} detections at 7 IoUs", "Seconds", "Speed", "mAP, activitynet protocol"]
    tables, slowest = [], 0.0
    for name, score, repeats in (("A loop over data frames", looped_ap, 1), ("Ours", detection_ap, 5)):
        taken = seconds(lambda: tables.append(score(detections, truth)), repeats)  # noqa: B023
        slowest = slowest or taken
        yield [name, f"{taken:.3f}", f"{slowest / taken:.0f}x", f"{np.mean(list(tables[-1].values())):.3f}"]
    yield [
        "`wtalc evaluate`, whole",
        str(cost([*WTALC, "evaluate", inputs["detections"], "--truth", inputs["thumos"]])),
        "",
        "",
    ]
