import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.scoring import looped_ap
from wtalc.diagnosis import diagnose
from wtalc.errors import InputError
from wtalc.evaluation import PROTOCOLS, classification_map, detection_ap
from wtalc.segments import Segments

segment = st.builds(
    lambda v, c, start, length: (v, c, 0.64 * start, 0.64 * (start + length)),
    st.sampled_from("uv"),
    st.sampled_from("ab"),
    st.integers(0, 30),
    st.integers(1, 12),
)
truths = st.lists(segment, min_size=1, max_size=8, unique=True)
rankings = st.lists(segment, max_size=14).map(lambda found: [(*each, -rank) for rank, each in enumerate(found)])
protocols = pytest.mark.parametrize("protocol", PROTOCOLS)


def ap(found, truth, protocol="activitynet", ious=(0.1, 0.5, 0.7), ambiguous=()):
    table = detection_ap(Segments.of(found), Segments.of(truth), protocol, ious, Segments.of(ambiguous))
    return np.array(list(table.values()))


@protocols
@given(truths)
def test_perfect_detections_score_100(protocol, truth):
    assert ap([(*each, -rank) for rank, each in enumerate(truth)], truth, protocol) == pytest.approx(100)


@protocols
@given(rankings, truths, st.randoms())
def test_the_order_of_input_does_not_matter(protocol, found, truth, random):
    assert np.array_equal(ap(random.sample(found, len(found)), truth, protocol), ap(found, truth, protocol))


@protocols
@given(rankings.filter(len), truths, st.integers(0, 99))
def test_a_duplicate_never_raises_ap(protocol, found, truth, which):
    *copied, score = found[which % len(found)]
    # Only one truth can be its match. With two, the official tools too let the copy take the second.
    rivals = [each for each in truth if each[:2] == tuple(copied[:2])]
    truth = [each for each in truth if each not in rivals[1:]]
    assert (ap([*found, (*copied, score - 0.5)], truth, protocol) <= ap(found, truth, protocol) + 1e-9).all()


@given(rankings.filter(len), truths)
def test_activitynet_equals_a_loop_over_detections(found, truth):
    looped = looped_ap(Segments.of(found), Segments.of(truth), (0.1, 0.5, 0.7))
    assert ap(found, truth) == pytest.approx(np.array(list(looped.values())))


def test_where_the_protocols_differ():
    def all_three(found, truth=(("v", "a", 0, 6.4),), iou=0.5, **options):
        return [ap(found, truth, name, [iou], **options).mean() for name in ("activitynet", "thumos14", "wtalc")]

    hit = ("v", "a", 0, 6.4, 0.5)
    assert all_three([("v", "a", 0, 16, 1)], truth=[("v", "a", 0, 32)]) == [100, 0, 100]  # exactly at the threshold
    assert all_three([("v", "a", 0, 3, 1)]) == [0, 0, 100]  # 4.7 rows, which round to half of the truth's 10
    assert all_three([("v", "a", 0, 5.12, 1), hit]) == [100, 50, 100]  # a weaker, closer copy
    assert all_three([("other", "a", 0, 6.4, 1), hit]) == [50, 50, 100]  # a video without truth
    assert all_three([("v", "a", 20, 30, 1), hit], ambiguous=[("v", "", 25, 26)]) == [50, 100, 100]
    assert all_three([hit], ambiguous=[("v", "", 5, 9)]) == [100, 100, 0]
    assert all_three([hit], truth=[hit[:4], ("v", "b", 0, 6.4)]) == [50, 50, 50]  # a class with no detection
    second = [("v", "a", 50, 51, 1), hit, ("v", "a", 12.8, 19.2, 0.1)]
    assert all_three(second, truth=[hit[:4], second[2][:4]]) == pytest.approx(
        [200 / 3, 175 / 3, 175 / 3]
    )  # the envelope


@pytest.mark.parametrize(
    ("bad", "cause"), [((5, 2, 1), "ends before"), ((0, np.nan, 1), "finite"), ((0, 1, np.inf), "finite")]
)
def test_nonsense_is_refused_by_name(bad, cause):
    with pytest.raises(InputError, match=f"{cause}.*jump in clip7"):
        ap([("clip7", "jump", *bad)], [("clip7", "jump", 0, 1)])


def test_classification_map():
    tags = np.array([[1, 0], [0, 0], [1, 0]], bool)
    assert classification_map(np.array([[0.9, 0], [0.8, 0], [0.1, 0]]), tags) == pytest.approx(100 * (1 + 2 / 3) / 2)
    assert classification_map(np.ones((3, 2)), tags) == pytest.approx(200 / 3)


def test_each_kind_of_error_is_named():
    truth = Segments.of([("v", "a", 0, 10), ("v", "b", 20, 30)])
    found = [("a", 0, 9, 0.9), ("a", 1, 10, 0.8), ("a", 0, 2, 0.7), ("a", 20, 30, 0.6), ("b", 40, 50, 0.5)]
    verdicts, noticed = diagnose(Segments.of(("v", *each) for each in found), truth)
    assert verdicts == ["correct", "duplicate", "bad boundary", "wrong class", "background"]
    assert noticed == [0.9, -1]
