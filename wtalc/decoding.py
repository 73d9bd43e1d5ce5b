"""From activations to timed detections."""

import bisect
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wtalc.prediction import Prediction
from wtalc.settings import DecodeSettings

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Decoded = list[tuple[int, float, float, float]]  # class, start, end, score
VIDEO_SCORE_WEIGHT = 0.7


@dataclass(frozen=True)
class Timeline:
    """Row i covers [i * stride_seconds, i * stride_seconds + window_seconds), and its value holds at the middle."""

    stride_seconds: float
    window_seconds: float
    duration_seconds: float

    def seconds(self, positions: Floats) -> Floats:
        middles = positions * self.stride_seconds + self.window_seconds / 2
        return np.clip(middles.round(3), 0, self.duration_seconds)


def runs_above(curves: Floats, thresholds: Floats | float) -> tuple[Indices, Indices, Floats]:
    """Of each run of rows in `curves` [curve, row] that reaches its curve's threshold: the curve, its rows
    (first, end), and where the line through the rows crosses the threshold.

    The crossings are the paper's upsampling, to any rate. A run that touches an end of the video goes on for ever.
    """
    excess = curves - np.reshape(thresholds, (-1, 1))
    owners, rows = np.divmod(np.flatnonzero(np.diff(excess >= 0, prepend=False, append=False)), excess.shape[1] + 1)
    inner = (rows > 0) & (rows < excess.shape[1])
    before, after = excess[owners[inner], rows[inner] - 1], excess[owners[inner], rows[inner]]
    crossings = np.where(rows > 0, np.inf, -np.inf)
    crossings[inner] = rows[inner] - 1 + before / (before - after)
    return owners[::2], rows.reshape(-1, 2), crossings.reshape(-1, 2)


def run_peaks(curves: NDArray[Any], owners: Indices, rows: Indices) -> NDArray[Any]:
    """The highest value in each of those runs."""
    edges = (owners[:, None] * curves.shape[1] + rows).ravel()
    return np.maximum.reduceat(np.append(curves, curves.dtype.type()), edges)[::2]


def smooth(activations: Floats, window: int) -> Floats:
    window = min(window, len(activations))
    window -= 1 - window % 2
    if window < 3:
        return activations
    from scipy.signal import savgol_filter

    return np.asarray(savgol_filter(activations, window, 1, axis=0))


def decode(prediction: Prediction, timeline: Timeline, settings: DecodeSettings) -> Decoded:
    """The paper's two thresholds. The best detection comes first."""
    labels = np.flatnonzero(prediction.scores > settings.class_threshold)
    curves = smooth(prediction.activations.astype(float), settings.smooth_rows).T[labels]
    thresholds = curves.max(axis=1) - (1 - settings.segment_threshold) * np.ptp(curves, axis=1)
    owners, rows, crossings = runs_above(curves, thresholds)
    scores = run_peaks(curves, owners, rows) + VIDEO_SCORE_WEIGHT * prediction.scores[labels[owners]]
    is_long = np.diff(rows)[:, 0] >= min(settings.min_rows, curves.shape[1])
    found = listed(labels[owners], timeline.seconds(crossings), scores, is_long)
    return sorted(found, key=lambda detection: -detection[3])


def listed(labels: Indices, bounds: Floats, scores: Floats, wanted: NDArray[np.bool_]) -> Decoded:
    """Those that are wanted and have a length."""
    kept = wanted & (bounds[:, 1] > bounds[:, 0])
    return list(zip(*(column[kept].tolist() for column in (labels, *bounds.T, scores)), strict=True))


def without_overlaps(found: Iterable[tuple[str, float, float, float]]) -> list[tuple[str, float, float, float]]:
    """Of detections (label, start, end, score), the best of each class that overlap no better one."""
    kept, taken = [], defaultdict[str, list[tuple[float, float]]](list)
    for label, start, end, score in sorted(found, key=lambda detection: -detection[3]):
        others = taken[label]
        place = bisect.bisect(others, (start, end))
        if all(
            other_end <= start or end <= other_start for other_start, other_end in others[max(place - 1, 0) : place + 1]
        ):
            others.insert(place, (start, end))
            kept.append((label, start, end, score))
    return kept
