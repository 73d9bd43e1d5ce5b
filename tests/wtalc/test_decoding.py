from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from wtalc.decoding import Timeline, decode, smooth, without_overlaps
from wtalc.findings import findings
from wtalc.model_card import Calibration
from wtalc.prediction import Prediction
from wtalc.proposals import propose
from wtalc.settings import DecodeSettings

CALIBRATION = Calibration(floors=[0, 0], cuts=[2, 2], peaks=[4, 4])
DECODERS = {
    "paper": lambda *video: decode(*video, DecodeSettings()),
    "multi": lambda *video: propose(*video, CALIBRATION.floors),
    "findings": lambda *video: findings(*video, CALIBRATION),
}
decoders = pytest.mark.parametrize("decoder", DECODERS.values(), ids=DECODERS)
curves = arrays(np.float32, st.tuples(st.integers(1, 40), st.just(2)), elements=st.floats(-5, 5, width=32))


def predicted(first, scores=(2, -1)):
    activations = np.stack([first, np.zeros(len(first))], axis=1) if np.ndim(first) == 1 else first
    return Prediction(np.float32(activations), np.float32(scores), np.float32([0.999, 0.001]))


@decoders
@pytest.mark.parametrize(
    ("timeline", "expected"), [(Timeline(0.64, 0.64, 7), (1.92, 4.48)), (Timeline(0.32, 0.64, 4), (1.12, 2.4))]
)
def test_rows_become_seconds(decoder, timeline, expected):
    assert decoder(predicted([0, 0, 0, 4, 4, 4, 4, 0, 0, 0]), timeline)[0][:3] == pytest.approx(
        (0, *expected), abs=0.02
    )


def test_the_papers_thresholds_and_score():
    timeline, curve = Timeline(1, 1, 9.7), [4, 4, 0, 3, 0, 0, 1, 3, 3]
    # The lone row goes, a boundary lies where the line between two rows crosses, and the last run reaches the end.
    assert np.array(decode(predicted(curve), timeline, DecodeSettings())) == pytest.approx(
        np.array([(0, 0, 2, 5.4), (0, 7, 9.7, 4.4)])
    )
    assert decode(predicted(curve, (-0.1, -1)), timeline, DecodeSettings()) == []
    assert len(decode(predicted(curve), timeline, DecodeSettings(min_rows=1))) == 3
    assert len(decode(predicted(curve), timeline, DecodeSettings(segment_threshold=0.9))) == 1


def test_smoothing_fits_a_line_and_its_window_fits_the_video():
    assert smooth(np.array([[0.0], [3], [0], [3], [0], [3]]), 3)[1:5, 0] == pytest.approx([1, 2, 1, 2])
    assert smooth(np.arange(4.0)[:, None], 351)[:, 0] == pytest.approx(range(4))


@decoders
@given(curves, st.floats(0, 0.6))
def test_detections_lie_in_the_video(decoder, activations, spare):
    duration = 0.64 * len(activations) + spare
    for _, start, end, score in decoder(predicted(activations, (1, 1)), Timeline(0.64, 0.64, duration)):
        assert 0 <= start < end <= duration
        assert np.isfinite(score)


@given(curves)
def test_findings_of_a_class_never_overlap(activations):
    found = findings(predicted(activations), Timeline(1, 1, len(activations)), CALIBRATION)
    assert all(0 <= each[3] <= 1 for each in found)
    assert all(a[2] <= b[1] for a, b in combinations(found, 2) if a[0] == b[0])


def test_an_echo_of_another_class_is_not_confident_but_a_twin_is():
    bump = np.array([0, 0, 4, 4, 4, 0, 0])
    for share, labels in ((0.7, [0]), (1, [0, 1])):
        found = findings(predicted(np.stack([bump, share * bump], axis=1)), Timeline(1, 1, 7), CALIBRATION)
        assert sorted(label for label, *_, confidence in found if confidence >= 0.5) == labels


@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 20), st.integers(1, 6)), max_size=12))
def test_hard_suppression(drawn):
    found, expected = [(label, start, start + length, -rank) for rank, (label, start, length) in enumerate(drawn)], []
    for each in found:
        expected += [each] * all(
            other[0] != each[0] or other[2] <= each[1] or each[2] <= other[1] for other in expected
        )
    assert without_overlaps(found[::-1]) == expected


def test_an_unsure_model_ranks_only_its_likeliest_classes():
    shares = np.linspace(1, 2, 50, dtype=np.float32)
    prediction = Prediction(np.tile(np.float32([[0], [4], [4], [0]]), 50), shares, shares / shares.sum())
    assert {found[0] for found in propose(prediction, Timeline(1, 1, 4), [0] * 50)} == set(range(30, 50))
