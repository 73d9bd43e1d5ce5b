"""From activations to timed detections."""

import bisect
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wtalc.prediction import Prediction
from wtalc.settings import DecodeSettings

Floats = NDArray[np.float64]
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


def runs_above(curve: Floats, threshold: float) -> tuple[NDArray[np.intp], Floats]:
    """Runs [run, (first, end)] of rows that reach the threshold, and where the line through the rows crosses it.

    The crossings are the paper's upsampling, to any rate. A run that touches an end of the video goes on for ever.
    """
    rows = np.flatnonzero(np.diff(curve >= threshold, prepend=False, append=False))
    inner = (rows > 0) & (rows < len(curve))
    before, after = curve[rows[inner] - 1], curve[rows[inner]]
    crossings = np.where(rows > 0, np.inf, -np.inf)
    crossings[inner] = rows[inner] - 1 + (threshold - before) / (after - before)
    return rows.reshape(-1, 2), crossings.reshape(-1, 2)


def smooth(activations: Floats, window: int) -> Floats:
    window = min(window, len(activations))
    window -= 1 - window % 2
    if window < 3:
        return activations
    from scipy.signal import savgol_filter

    return np.asarray(savgol_filter(activations, window, 1, axis=0))


def decode(prediction: Prediction, timeline: Timeline, settings: DecodeSettings) -> Decoded:
    """The paper's two thresholds. The best detection comes first."""
    activations, found = smooth(prediction.activations.astype(float), settings.smooth_rows), []
    for label in np.flatnonzero(prediction.scores > settings.class_threshold).tolist():
        curve = activations[:, label]
        rows, crossings = runs_above(curve, curve.max() - (1 - settings.segment_threshold) * np.ptp(curve))
        for (first, end), (start, stop) in zip(rows.tolist(), timeline.seconds(crossings).tolist(), strict=True):
            if end - first >= min(settings.min_rows, len(curve)) and stop > start:
                score = curve[first:end].max() + VIDEO_SCORE_WEIGHT * prediction.scores[label]
                found.append((label, start, stop, float(score)))
    return sorted(found, key=lambda detection: -detection[3])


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
