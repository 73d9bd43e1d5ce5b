"""The `tables` format: `videos.csv` and perhaps `segments.csv`."""

from collections import defaultdict
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from pipeline.errors import nearest
from pipeline.manifests.dataset import BACKGROUND, Dataset, Entry, Problems, Segment, Split
from pipeline.manifests.finder import Finder, stem, tidy_name
from pipeline.manifests.spreadsheet import Clock, clean, read_table

SPLITS: dict[str, Split] = {
    "train": "train",
    "test": "test",
    "predict": "predict",
    "training": "train",
    "testing": "test",
}
TIME_REMEDY = "write seconds as 62.5 or 1:02.5"


class Tables(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    videos: Path = Path("videos.csv")
    segments: Path | None = None  # by default segments.csv, if it is there

    def read(self, finder: Finder, problems: Problems) -> Dataset:
        entries = read_videos(finder.table(self.videos), problems)
        path = finder.table(self.segments or Path("segments.csv"))
        located = read_segments(path, problems) if self.segments or path.exists() else []
        return Dataset(entries, _attach(located, entries, problems))


def read_videos(path: Path, problems: Problems) -> list[Entry]:
    rows, entries = read_table(path, ["video", "split", "labels"], ["duration"], problems), []
    clock = Clock([row["duration"] for _, row in rows])
    for where, row in rows:
        if not row["video"]:
            problems.add(where, "the video cell is empty", "name the file, or remove the row")
            continue
        split = SPLITS.get(row["split"].casefold())
        if not split:
            problems.add(where, f"unknown split {row['split']!r}", "write train, test or predict")
        entry = Entry(tidy_name(row["video"]), split or "predict", _labels(where, row["labels"], problems), where)
        try:
            entry.duration = clock.seconds(row["duration"]) if row["duration"] else None
        except ValueError as error:
            problems.add(where, f"duration: {error}", TIME_REMEDY)
        entries.append(entry)
    return entries


def _labels(where: str, cell: str, problems: Problems) -> list[str] | None:
    tags = sorted({clean(tag) for tag in cell.split(";")} - {""})
    activities = [tag for tag in tags if tag.casefold() != BACKGROUND]
    if activities and activities != tags:
        problems.add(where, "`background` means no activity, but other tags stand beside it", "remove `background`")
    return activities if tags else None


def read_segments(path: Path, problems: Problems) -> list[tuple[str, Segment]]:
    rows, located = read_table(path, ["video", "label", "start", "end"], [], problems), []
    clock = Clock([row[column] for _, row in rows for column in ("start", "end")])
    for where, row in rows:
        try:
            start, end = clock.seconds(row["start"]), clock.seconds(row["end"])
        except ValueError as error:
            problems.add(where, str(error), TIME_REMEDY)
            continue
        if end <= start:
            problems.add(where, f"the segment ends at {end:g} s, not after its start at {start:g} s", "correct them")
        elif not row["label"] or ";" in row["label"]:
            problems.add(where, "a segment needs exactly one label", "give each activity a row of its own")
        elif row["label"].casefold() != BACKGROUND:
            located.append((where, (tidy_name(row["video"]), row["label"], start, end)))
    return located


def _attach(located: list[tuple[str, Segment]], entries: list[Entry], problems: Problems) -> list[Segment]:
    by_name, by_stem = {entry.name: entry for entry in entries}, defaultdict(list)
    for entry in entries:
        by_stem[stem(entry.name)].append(entry)
    classes = {label for entry in entries for label in entry.labels or ()}
    untagged = {entry.name for entry in entries if entry.labels is None and entry.split == "test"}
    segments: dict[Segment, str] = {}
    for where, (name, label, start, end) in located:
        fitting = [by_name[name]] if name in by_name else [] if "/" in name else by_stem[stem(name)]
        if len(fitting) != 1:
            problems.add(where, f"{name!r} is not one of the listed videos", "spell it as the table of videos does")
            continue
        entry = fitting[0]
        if label not in classes:
            problems.add(where, f"no video is tagged {label!r}", nearest(label, sorted(classes)))
        elif (first := segments.setdefault((entry.name, label, start, end), where)) != where:
            problems.add(where, f"the same segment is at {first}", "remove one")
        elif entry.name in untagged:
            entry.labels = sorted({label, *(entry.labels or ())})
    return list(segments)
