"""The `thumos14` format: the challenge's `<Class>_val.txt` and `<Class>_test.txt`, and its two metadata files."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict

from pipeline.errors import UserError
from pipeline.manifests.dataset import Dataset, Entry, Problems, Segment, Split
from pipeline.manifests.finder import Finder, stem
from pipeline.manifests.spreadsheet import read_text

PARTS: dict[Split, tuple[str, str, str]] = {  # the segment files' suffix, the metadata file, its variable
    "train": ("val", "validation_set.mat", "validation_videos"),
    "test": ("test", "test_set_meta.mat", "test_videos"),
}
ONLY_AMBIGUOUS, PAST_ITS_END, MISTAGGED = "video_test_0001292", "video_test_0000270", "video_test_0001496"
UNSCORED = {213: [], 212: [ONLY_AMBIGUOUS], 210: [PAST_ITS_END, ONLY_AMBIGUOUS, MISTAGGED]}


class Thumos14(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    classes: Annotated[Literal[20, 101], BeforeValidator(int)] = 20
    test_videos: Annotated[Literal[210, 212, 213], BeforeValidator(int)] = 212

    def read(self, finder: Finder, problems: Problems) -> Dataset:
        dataset, unscored = Dataset([], class_ids=read_class_ids(finder)), UNSCORED[self.test_videos]
        for split, (suffix, metadata, variable) in PARTS.items():
            segments, ambiguous = read_segment_files(finder, suffix, problems)
            if not segments:
                raise UserError(
                    f"{finder.root}: no <Class>_{suffix}.txt is under it; unzip the temporal annotations there"
                )
            dataset.segments += [segment for segment in segments if segment[0] not in unscored]
            dataset.ambiguous += ambiguous
            listed: dict[str, set[str]] = {video: set() for video, *_ in ambiguous if split == "test"}
            for video, label, *_ in segments:
                listed.setdefault(video, set()).add(label)
            if self.classes == 101 or finder.named(metadata):
                source, tags = str(finder.one(metadata)), _read_tags(finder.one(metadata), variable)
            else:
                source, tags = str(finder.root), listed
                dataset.notes.append(f"Without {metadata}, a {split} video's tags are the class files that list it.")
            timed, twenty = listed.keys() - unscored, {label for _, label, *_ in segments}
            for video in sorted(tags if self.classes == 101 else timed):
                labels = tags[video] if self.classes == 101 else tags.get(video, listed[video]) & twenty
                dataset.entries.append(Entry(video, split, sorted(labels), source, timed=video in timed))
        without = f", without {', '.join(unscored)}" if unscored else ""
        dataset.notes.append(
            f"Detection is scored on Thumos14's set of {self.test_videos} test videos{without}. "
            "The manifest's test_videos chooses 210, 212 or 213."
        )
        return dataset


def read_class_ids(finder: Finder) -> dict[str, str]:
    lines = [line.split() for path in finder.named("detclasslist.txt") for line in read_text(path).splitlines()]
    return {line[0]: line[1] for line in lines if len(line) == 2}


def read_segment_files(finder: Finder, suffix: str, problems: Problems) -> tuple[list[Segment], list[Segment]]:
    """The true segments and the ambiguous ones."""
    by_label, classes = defaultdict(list), {*read_class_ids(finder).values(), "Ambiguous"}
    for name in sorted({path.name for path in finder.named(f"*_{suffix}.txt")}):
        label = name.removesuffix(f"_{suffix}.txt")
        if len(classes) > 1 and label not in classes:
            continue
        # An archive unzipped twice, or another project's copy, holds the same segments in other bytes.
        copies = {
            path: sorted(_read_segments(path, label, problems), key=lambda s: s[0]) for path in finder.named(name)
        }
        (first, segments), *others = copies.items()
        for path, other in others:
            if sorted(other) != sorted(segments):
                problems.add(path, f"it differs from {first}", "remove one")
        by_label[label] = segments
    ambiguous = by_label.pop("Ambiguous", [])
    if by_label and (absent := sorted(classes - by_label.keys() - {"Ambiguous"})):
        problems.add(finder.root, f"{absent[0]}_{suffix}.txt is missing", "unzip the annotations again")
    return [segment for segments in by_label.values() for segment in segments], ambiguous


def _read_segments(path: Path, label: str, problems: Problems) -> list[Segment]:
    segments = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        try:
            if line.strip():
                video, start, end = line.split()
                segments.append((video, label, float(start), float(end)))
        except ValueError:
            problems.add(f"{path}:{number}", f"{line[:60]!r} is not a segment", "write `video start end`")
    return segments


def _read_tags(path: Path, variable: str) -> dict[str, set[str]]:
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    try:
        records = loadmat(path, simplify_cells=True)[variable]
    except (MatReadError, ValueError, KeyError, IndexError, OSError) as error:
        raise UserError(f"{path}: it is not Thumos14's metadata; download it again") from error
    return {
        stem(record["video_name"]): set()
        if str(record.get("background_video")) == "YES"
        else {record["primary_action"], *map(str, np.atleast_1d(record["secondary_actions"]))}
        for record in records
    }
