"""Scoring detections against a data set's truth, as the workflow and `wtalc evaluate` both do."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.errors import UserError, nearest
from pipeline.manifests.activitynet import read_database
from pipeline.manifests.dataset import Dataset, Problems, Split, some
from pipeline.manifests.finder import Finder, stem, tidy_name
from pipeline.manifests.manifest import open_manifest
from pipeline.manifests.spreadsheet import clean
from pipeline.manifests.tables import SPLITS, read_segments
from pipeline.manifests.thumos14 import read_class_ids, read_segment_files
from pipeline.settings import ScoreSettings
from wtalc.evaluation import PAPER_ROW_SECONDS, PROTOCOLS, classification_map, detection_ap
from wtalc.segments import Segments


@dataclass
class Truth:
    segments: Segments
    tags: dict[str, list[str]]  # of the videos whose classification is scored
    ambiguous: Segments = field(default_factory=lambda: Segments.of([]))
    other_classes: Sequence[str] = ()  # known, though they have no segment here
    unscored: Sequence[str] = ()  # videos that the data set holds but has no segments for
    class_ids: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    settings: ScoreSettings = field(default_factory=ScoreSettings)

    def halves(self) -> list[Truth]:
        """Alternate videos in order of tags and name: one half to choose a design on, and one to check it."""
        videos = sorted(self.tags, key=lambda video: (self.tags[video], video))
        return [
            replace(self, segments=self.segments[self.segments.in_videos(own)], unscored=[*self.unscored, *other])
            for own, other in ((videos[::2], videos[1::2]), (videos[1::2], videos[::2]))
        ]


def dataset_truth(dataset: Dataset, split: Split = "test") -> Truth:
    elsewhere = {entry.name for entry in dataset.entries if entry.split != split}
    unscored = [e.name for e in dataset.entries if e.split != split or e.labels is None or not e.timed]
    return Truth(
        Segments.of(segment for segment in dataset.segments if segment[0] not in elsewhere),
        {entry.name: entry.labels for entry in dataset.split(split) if entry.labels is not None},
        Segments.of(dataset.ambiguous),
        dataset.classes,
        unscored,
        dataset.class_ids,
        dataset.notes,
    )


def read_truth(source: str, split: str | None, data: Path | None = None) -> Truth:
    """From a data set, an ActivityNet annotation file, a table of segments, or a folder of Thumos14's class files."""
    path, problems = Path(source), Problems()
    is_dataset = any((path / name).exists() for name in ("videos.csv", "manifest.yaml", "manifest.yml"))
    if path.is_file() and path.suffix.lower() == ".json":
        truth = _annotation_truth(path, split)
    elif path.is_file() and path.suffix.lower() in (".csv", ".tsv") and path.name != "videos.csv":
        truth = _bare_truth([segment for _, segment in read_segments(path, problems)])
    elif path.is_dir() and not is_dataset and not data:
        finder = Finder(path)
        suffix = (
            "val" if split in ("val", "validation", "train") or not (split or finder.named("*_test.txt")) else split
        )
        segments, ambiguous = read_segment_files(finder, suffix or "test", problems)
        truth = replace(_bare_truth(segments), ambiguous=Segments.of(ambiguous), class_ids=read_class_ids(finder))
    else:
        manifest = open_manifest({"dataset": source} | ({"data": data} if data else {}))
        aliases = {getattr(manifest.annotations, role, role): role for role in ("train", "test")} | SPLITS
        if (split := (split or "test").casefold()) not in aliases:
            raise UserError(f"{source} has no split {split!r}; {nearest(split, aliases)}")
        truth = dataset_truth(manifest.read(problems), SPLITS[aliases[split]])
        truth.settings = manifest.settings.part(ScoreSettings)
    problems.raise_if_any()
    if not len(truth.segments):
        raise UserError(f"{source}: it has no segments{f' in the split {split!r}' if split else ''} to score against")
    return truth


def _bare_truth(segments: Sequence[tuple[Any, ...]]) -> Truth:
    tags = defaultdict(list)
    for video, label, *_ in segments:
        tags[video].append(label)
    return Truth(Segments.of(segments), dict(tags))


def _annotation_truth(path: Path, split: str | None) -> Truth:
    database = read_database(path)
    subsets = sorted({video.subset for video in database.values() if video.annotations})
    split = split or next((name for name in ("test", "testing", "validation", "val", *subsets) if name in subsets), "")
    if split not in subsets:
        raise UserError(f"{path} has no annotated subset {split!r}; {nearest(split, subsets)}")
    rows = [(name, a.label, *a.segment) for name, v in database.items() if v.subset == split for a in v.annotations]
    classes = {each.label for video in database.values() for each in video.annotations}
    return replace(_bare_truth(rows), other_classes=sorted(classes), notes=[f"The truth is the subset {split!r}."])


def truth_names(names: set[str], truth: Truth) -> dict[str, str]:
    """Each of `names` as the truth spells it: with or without folder, extension or ActivityNet's `v_`."""
    known, by_stem = {*truth.tags, *truth.segments.videos, *truth.unscored}, defaultdict(list)
    for name in known:
        by_stem[stem(name)].append(name)
    spelt = {}
    for name in names:
        tidy = tidy_name(name)
        fitting = [tidy] if tidy in known else by_stem[stem(tidy)] or by_stem[stem(tidy).removeprefix("v_")]
        if len(fitting) > 1:
            raise UserError(f"Detections on {name!r} could belong to {some(sorted(fitting))}; name it in full")
        spelt[name] = fitting[0] if fitting and (fitting[0] == tidy or fitting[0] not in names) else name
    return spelt


def align(detections: Segments, truth: Truth, protocol: str) -> tuple[Segments, list[str]]:
    """Someone's detections in the truth's own names, with notes on those that it has no truth for."""
    classes, notes = {*truth.segments.labels, *truth.other_classes, *truth.class_ids.values()}, []
    spellings = truth.class_ids | {clean(label): label for label in classes}
    labels = {
        label: label if label in classes else spellings.get(clean(label), label) for label in set(detections.labels)
    }
    if unknown := sorted(set(labels.values()) - classes):
        raise UserError(f"The detections have unknown classes: {some(unknown)}; {nearest(unknown[0], sorted(classes))}")
    videos = truth_names(set(detections.videos), truth)
    strays = set(videos.values()) - set(truth.segments.videos)
    if unscored := sorted(strays & set(truth.unscored)):
        notes.append(f"Detections on {len(unscored)} videos outside the scored set are ignored: {some(unscored)}.")
    if bare := sorted(strays - set(truth.unscored)):
        fate = "count as false positives" if PROTOCOLS[protocol].scores_videos_without_truth else "are not scored"
        notes.append(f"Detections on {len(bare)} videos without truth {fate} under {protocol}: {some(bare)}.")
    renamed = (
        np.array([*map(names.get, old)], object)
        for names, old in ((videos, detections.videos), (labels, detections.labels))
    )
    return Segments(next(renamed), next(renamed), detections.bounds, detections.scores), notes


def iou_text(iou: float) -> str:
    return f"{iou:.10g}"


def detection_metrics(
    detections: Segments, truth: Truth, settings: ScoreSettings, row_seconds: float = PAPER_ROW_SECONDS
) -> dict[str, Any]:
    scored, ious = detections[~detections.in_videos(truth.unscored)], sorted(set(settings.ious))
    table = detection_ap(scored, truth.segments, settings.protocol, ious, truth.ambiguous, row_seconds)
    names, means = list(map(iou_text, ious)), np.mean(list(table.values()), axis=0).tolist() if table else []
    return {
        "protocol": settings.protocol,
        "detection_map": dict(zip(names, means, strict=False)),
        "average_map": float(np.mean(means)) if means else None,
        "class_ap": {label: dict(zip(names, values, strict=True)) for label, values in table.items()},
    }


def classification_metric(probabilities: Mapping[str, Mapping[str, float]], truth: Truth) -> float | None:
    classes = sorted({label for labels in truth.tags.values() for label in labels})
    scores = [[probabilities.get(video, {}).get(label, 0.0) for label in classes] for video in truth.tags]
    tags = [[label in labels for label in classes] for labels in truth.tags.values()]
    return classification_map(np.array(scores), np.array(tags)) if classes else None


def whole_video_baseline(truth: Truth, durations: Mapping[str, float]) -> Segments:
    """Each video called one segment of each of its true tags."""
    return Segments.of((video, label, 0, durations[video]) for video, labels in truth.tags.items() for label in labels)
