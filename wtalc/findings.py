"""The short list that a person reads: detections that do not overlap, each with a confidence from 0 to 1.

The ranked lists cut each video by its own highest activation, so they find something in any video. Here activations
are held against the levels that they had in the training videos, which takes only tags.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from wtalc.decoding import Decoded, Floats, Timeline, listed, run_peaks, runs_above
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


def confidence(heights: Floats, cuts: Floats) -> Floats:
    return np.asarray((1 + np.tanh(STEEPNESS * (heights - cuts) / 2)) / 2)


def findings(prediction: Prediction, timeline: Timeline, calibration: Calibration) -> Decoded:
    """In time order. Each reaches as far as the activation stays above half its own height."""
    found, floors = [], np.array(calibration.floors)
    spans = np.array(calibration.peaks) - floors
    all_heights, cuts = (prediction.activations - floors) / spans, (np.array(calibration.cuts) - floors) / spans
    labels = np.flatnonzero(confidence(all_heights.max(axis=0), cuts) >= FAINTEST)
    pairs = np.pad(sustained(all_heights), ((1, 1), (0, 0)), "edge")[: len(all_heights) + 1]
    tops = np.maximum(pairs[:-1], pairs[1:])  # the better of the two pairs that a row is in
    second, best = np.sort(np.pad(tops, ((0, 0), (0, 2))), axis=1)[:, -2:].T
    heights, tops = all_heights.T[labels], tops.T[labels]
    leaders, taken = np.minimum(np.where(tops == best, second, best), 1), np.zeros(heights.shape, bool)
    for level in LEVELS:
        owners, rows, crossings = runs_above(heights, level)
        is_new = (run_peaks(heights, owners, rows) >= 2 * level) & ~run_peaks(taken, owners, rows)
        owners, rows, crossings = owners[is_new], rows[is_new], crossings[is_new]
        for owner, (first, end) in zip(owners.tolist(), rows.tolist(), strict=True):
            taken[owner, first:end] = True
        # Like classes rise together, so one that trails another here is most likely its echo.
        bars = np.maximum(cuts[labels[owners]], LEAD * run_peaks(leaders, owners, rows))
        sure = confidence(run_peaks(tops, owners, rows), bars)
        found += listed(labels[owners], timeline.seconds(crossings), sure.round(3), sure >= FAINTEST)
    return sorted(found, key=lambda finding: (finding[1], finding[0]))
