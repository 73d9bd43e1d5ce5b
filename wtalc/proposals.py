"""The `multi` decoder: runs above several thresholds, scored by contrast with their flanks, and soft-NMS."""

import numpy as np

from wtalc.decoding import Decoded, Floats, Timeline, runs_above
from wtalc.prediction import Prediction
from wtalc.segments import overlap

LEVELS = (-1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)  # the first gives the whole video
FLANK, FLANK_WEIGHT, OUTSIDE = 0.25, 0.7, 0.25  # a flank's length and weight, and the height past the video's ends
SHORT_WINDOWS = 2  # a run about this short is often noise
CLASS_POWER, RAREST_CLASS = 0.6, 0.003  # a class is left out below this share of the likeliest one's probability
MOST_CLASSES = 20  # for one video; an unsure model would rank every class everywhere
SIGMA, VOTING_IOU, WEAKEST = 0.3, 0.6, 0.02


def contrasts(heights: Floats, bounds: Floats, short_rows: float) -> Floats:
    """`bounds` [run, 2] are in rows, with row i from i to i + 1."""
    rows, lengths = len(heights), bounds[:, 1] - bounds[:, 0] + 1e-9
    flanks, running = np.maximum(FLANK * lengths, 1), np.concatenate([[0], heights.cumsum()])

    def total(edges: Floats) -> Floats:
        return np.asarray(
            np.diff(np.interp(edges, np.arange(rows + 1), running) + OUTSIDE * (edges - edges.clip(0, rows)))[:, 0]
        )

    inner = total(bounds)
    outer = (total(bounds + flanks[:, None] * [-1, 1]) - inner) / (2 * flanks)
    return np.asarray((inner / lengths - FLANK_WEIGHT * outer) * -np.expm1(-lengths / short_rows))


def soft_nms(bounds: Floats, scores: Floats, most: int) -> list[tuple[float, float, float]]:
    """Each winner takes the mean bounds of its near copies, and lowers the score of whatever it overlaps."""
    best = np.argsort(-scores, kind="stable")[: len(LEVELS) * most]
    bounds, votes, left, kept = bounds[best], scores[best], scores[best], list[tuple[float, float, float]]()
    while len(kept) < most and left[winner := left.argmax()] >= WEAKEST:
        ious = overlap(bounds[winner], bounds)
        weights = votes.clip(0) * (ious >= VOTING_IOU)
        if weights.any():
            start, end = (weights @ bounds / weights.sum()).round(3).clip(bounds.min(), bounds.max()).tolist()
            kept.append((start, end, float(left[winner])))
        left = left * np.exp(-(ious**2) / SIGMA) * (ious < 0.95)
        left[winner] = 0
    return kept


def propose(prediction: Prediction, timeline: Timeline, floors: list[float]) -> Decoded:
    """`floors` are the classes' usual activations in videos without them."""
    found, rows, shares = [], len(prediction.activations), prediction.probabilities
    short_rows = min(SHORT_WINDOWS * timeline.window_seconds / timeline.stride_seconds, rows)
    likeliest = np.argsort(-shares, kind="stable")[:MOST_CLASSES]
    for label in likeliest[shares[likeliest] >= RAREST_CLASS * shares.max()].tolist():
        curve = prediction.activations[:, label].astype(float)
        floor = min(curve.min(), floors[label])
        heights = (curve - floor) / (curve.max() - floor + 1e-9)
        crossings = runs_above(heights[None], np.array(LEVELS))[2]
        scores = contrasts(heights, (crossings + 0.5).clip(0, rows), short_rows)
        for start, end, score in soft_nms(timeline.seconds(crossings), scores, 10 + rows // 8):
            found.append((label, start, end, score * float(shares[label]) ** CLASS_POWER))
    return sorted(found, key=lambda detection: -detection[3])
