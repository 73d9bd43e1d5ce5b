"""Detection mAP under three protocols, on one matching core, and classification mAP. All figures are in percent."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from wtalc.errors import InputError
from wtalc.segments import Segments, overlap

Indices = NDArray[np.intp]
ProtocolName = Literal["activitynet", "thumos14", "wtalc"]
IOUS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7)
PAPER_ROW_SECONDS = 0.64
PAIRS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Protocol:
    # Each takes overlapping (detection, truth) pairs greedily, in the order of these keys.
    priority: tuple[str, ...]
    strict: bool = False  # IoU must exceed the threshold, not just reach it
    envelope: bool = False  # AP is the area under the precision envelope, not the mean precision at the hits
    ambiguous: Literal["counted", "excuses a miss", "removes"] = "counted"
    in_rows: bool = False
    scores_videos_without_truth: bool = True


PROTOCOLS: dict[str, Protocol] = {
    "activitynet": Protocol(("rank", "best overlap", "argsort"), envelope=True),
    "thumos14": Protocol(("truth", "best overlap", "rank"), strict=True, ambiguous="excuses a miss"),
    "wtalc": Protocol(("rank", "truth"), ambiguous="removes", in_rows=True, scores_videos_without_truth=False),
}


def numbered(*columns: Iterable[Any]) -> list[Indices]:
    """The columns with each distinct value replaced by one number."""
    numbers: dict[Any, int] = {}
    return [np.array([numbers.setdefault(value, len(numbers)) for value in column], np.intp) for column in columns]


def overlapping_pairs(
    first: Segments, second: Segments, by_label: bool
) -> tuple[Indices, Indices, NDArray[np.float64]]:
    """Each pair of segments that overlap in one video, as their two indices and their IoU."""
    ours, theirs = numbered(first.videos, second.videos)
    if by_label:
        labels = numbered(first.labels, second.labels)
        ours, theirs = (ours << 32) + labels[0], (theirs << 32) + labels[1]
    order = np.argsort(theirs, kind="stable")
    begins, ends = np.searchsorted(theirs[order], ours), np.searchsorted(theirs[order], ours, "right")
    parts = []
    for some in np.array_split(np.arange(len(first)), (ends - begins).sum() // PAIRS_AT_ONCE + 1):
        counts = (ends - begins)[some]
        left = np.repeat(some, counts)
        right = order[np.arange(len(left)) - np.repeat(np.cumsum(counts) - counts, counts) + begins[left]]
        iou = overlap(first.bounds[left], second.bounds[right])
        parts.append((left[iou > 0], right[iou > 0], iou[iou > 0]))
    left, right, iou = map(np.concatenate, zip(*parts, strict=True))
    return left, right, iou


def match(ranked: Segments, truth: Segments, protocol: Protocol, ious: Sequence[float]) -> list[dict[int, int]]:
    """For each IoU, the index of the truth that each hit took, by the hit's index in `ranked` (the best first)."""
    found, true, iou = overlapping_pairs(ranked, truth, by_label=True)
    keys: dict[str, NDArray[Any]] = {"rank": found, "truth": true, "best overlap": -iou}
    if "argsort" in protocol.priority:
        keys["argsort"] = _argsort_places(ranked, truth, found, true, iou)
    order = np.lexsort([keys[name] for name in reversed(protocol.priority)])
    matches = []
    for threshold in ious:
        passing = order[iou[order] > threshold if protocol.strict else iou[order] >= threshold]
        hits: dict[int, int] = {}
        taken = set()
        for detection, segment in zip(found[passing].tolist(), true[passing].tolist(), strict=True):
            if segment not in taken and detection not in hits:
                hits[detection] = segment
                taken.add(segment)
        matches.append(hits)
    return matches


def _argsort_places(ranked: Segments, truth: Segments, found: Indices, true: Indices, iou: NDArray[Any]) -> Indices:
    """ActivityNet's script leaves the choice between equally good truths to NumPy's unstable sort, so we ask it too."""
    places, order = np.zeros(len(found), np.intp), np.lexsort([iou, found])
    is_tied = (np.diff(found[order]) == 0) & (np.diff(iou[order]) == 0)
    rivals: dict[tuple[str, str], list[int]] = {}
    for index, group in enumerate(zip(truth.videos, truth.labels, strict=True)):
        rivals.setdefault(group, []).append(index)
    for detection in np.unique(found[order][1:][is_tied]).tolist():
        own = np.array(rivals[ranked.videos[detection], ranked.labels[detection]])
        place = overlap(ranked.bounds[detection], truth.bounds[own]).argsort()[::-1].argsort()
        pairs = slice(*np.searchsorted(found, [detection, detection + 1]))
        places[pairs] = place[np.searchsorted(own, true[pairs])]
    return places


def average_precision(is_hit: NDArray[np.bool_], positives: int, envelope: bool) -> float:
    ranks = np.flatnonzero(is_hit) + 1
    precision = np.arange(1, len(ranks) + 1) / ranks
    return 100 * float((np.maximum.accumulate(precision[::-1]) if envelope else precision).sum()) / positives


def by_rank(detections: Segments) -> Segments:
    """The best first. Equal scores go by video, then as given."""
    (videos,) = numbered(sorted(set(detections.videos)), detections.videos)[1:]
    return detections[np.lexsort([videos, -detections.scores])]


def detection_ap(
    detections: Segments,
    truth: Segments,
    protocol: str = "activitynet",
    ious: Sequence[float] = IOUS,
    ambiguous: Segments | None = None,
    row_seconds: float = PAPER_ROW_SECONDS,
) -> dict[str, list[float]]:
    """For each class that has truth, its AP at each IoU."""
    refuse_nonsense(detections)
    rules, ambiguous = PROTOCOLS[protocol], ambiguous or Segments.of([])
    if not rules.scores_videos_without_truth:
        detections = detections[detections.in_videos(truth.videos)]
    if rules.in_rows:
        detections, truth, ambiguous = (
            replace(part, bounds=(part.bounds / row_seconds).round()) for part in (detections, truth, ambiguous)
        )
    ranked = by_rank(detections)
    is_ambiguous = np.zeros(len(ranked), bool)
    if rules.ambiguous != "counted":
        is_ambiguous[overlapping_pairs(ranked, ambiguous, by_label=False)[0]] = True
    if rules.ambiguous == "removes":
        ranked, is_ambiguous = ranked[~is_ambiguous], is_ambiguous[~is_ambiguous]
    classes = sorted(set(truth.labels))
    _, true_labels, labels = numbered(classes, truth.labels, ranked.labels)
    members = [np.flatnonzero(labels == label) for label in range(len(classes))]
    table: dict[str, list[float]] = {name: [] for name in classes}
    for hits in match(ranked, truth, rules, ious):
        is_hit = np.zeros(len(ranked), bool)
        is_hit[list(hits)] = True
        for name, own, positives in zip(classes, members, np.bincount(true_labels).tolist(), strict=True):
            table[name].append(
                average_precision(is_hit[own][(is_hit[own] | ~is_ambiguous[own])], positives, rules.envelope)
            )
    return table


def refuse_nonsense(detections: Segments) -> None:
    faults = {
        "is not a finite number": ~(np.isfinite(detections.bounds).all(axis=1) & np.isfinite(detections.scores)),
        "ends before it starts": detections.bounds[:, 1] < detections.bounds[:, 0],
    }
    for fault, is_faulty in faults.items():
        if is_faulty.any():
            bad = detections[is_faulty]
            first = f"{bad.labels[0]} in {bad.videos[0]}, segment {bad.bounds[0].tolist()}, score {bad.scores[0]}"
            raise InputError(f"A detection {fault}: {first} ({len(bad)} in all).")


def classification_map(probabilities: NDArray[Any], tags: NDArray[np.bool_]) -> float | None:
    """Both are [video, class]. Tied videos share their precision, and a class with no tagged video is left out."""
    precisions = []
    for scores, is_tagged in zip(probabilities.T, tags.T, strict=True):
        if is_tagged.any():
            own, everyone = np.sort(-scores[is_tagged]), np.sort(-scores)
            precisions.append(np.mean(np.searchsorted(own, own, "right") / np.searchsorted(everyone, own, "right")))
    return 100 * float(np.mean(precisions)) if precisions else None
