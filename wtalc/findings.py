"""The short list that a person reads: detections that do not overlap, each with a confidence from 0 to 1.

The ranked lists cut each video by its own highest activation, so they find something in any video. Here activations
are held against the levels that they had in the training videos, which takes only tags.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from wtalc.decoding import Decoded, Floats, Timeline, runs_above
from wtalc.model_card import Calibration
from wtalc.prediction import Prediction

CONFIDENT, FAINTEST = 0.5, 0.05
RIVAL_QUANTILE, CUT, LEAD, STEEPNESS = 0.9, 0.25, 0.9, 8
LEVELS = np.arange(0.5, 0.04, -0.02)


def sustained(activations: Floats) -> Floats:
    """Means of two rows, since one row alone is often noise."""
    return (activations[1:] + activations[:-1]) / 2 if len(activations) > 1 else activations


def calibrate(videos: Iterable[tuple[Prediction, Sequence[int]]]) -> Calibration:
    """From each training video's prediction and classes."""
    summaries = []
    for prediction, classes in videos:
        curves = prediction.activations.astype(float)
        summaries.append(
            [
                np.median(curves, axis=0),
                curves.min(axis=0),
                sustained(curves).max(axis=0),
                np.isin(range(curves.shape[1]), classes),
            ]
        )
    floors, cuts, peaks = [], [], []
    for usual, lowest, highest, is_tagged in np.transpose(summaries, (2, 1, 0)):
        others = is_tagged == 0
        floors.append(float(np.median(usual[others] if others.any() else lowest)))
        peaks.append(max(float(np.median(highest[~others])), floors[-1] + 1e-3))
        rival = float(np.quantile(highest[others], RIVAL_QUANTILE)) if others.any() else floors[-1]
        cuts.append(rival + CUT * max(peaks[-1] - rival, 0))
    return Calibration(floors=floors, cuts=cuts, peaks=peaks)


def findings(prediction: Prediction, timeline: Timeline, calibration: Calibration) -> Decoded:
    """In time order. Each reaches as far as the activation stays above half its own height."""
    found, floors = [], np.array(calibration.floors)
    spans = np.array(calibration.peaks) - floors
    all_heights, cuts = (prediction.activations - floors) / spans, (np.array(calibration.cuts) - floors) / spans

    def confidence(height: Floats | float, cut: Floats | float) -> Floats:
        return np.asarray((1 + np.tanh(STEEPNESS * (height - cut) / 2)) / 2)

    for label in np.flatnonzero(confidence(all_heights.max(axis=0), cuts) >= FAINTEST).tolist():
        heights, taken = all_heights[:, label], np.zeros(len(all_heights) + 1, bool)
        for level in LEVELS:
            rows, crossings = runs_above(heights, level)
            if not len(rows):
                continue
            peaks = np.maximum.reduceat(np.append(heights, 0), rows.ravel())[::2]
            is_new = (peaks >= 2 * level) & ~np.logical_or.reduceat(taken, rows.ravel())[::2]
            for (first, end), (start, stop) in zip(
                rows[is_new].tolist(), timeline.seconds(crossings[is_new]).tolist(), strict=True
            ):
                taken[first:end] = True
                tops = sustained(all_heights[max(first - 1, 0) : end + 1]).max(axis=0)
                # Like classes rise together, so one that trails another here is most likely its echo.
                leader = min(np.delete(tops, label).max(initial=0), 1)
                sure = float(confidence(tops[label], max(cuts[label], LEAD * leader)))
                if sure >= FAINTEST and stop > start:
                    found.append((label, start, stop, round(sure, 3)))
    return sorted(found, key=lambda finding: finding[1])
