"""The `activitynet` format: one JSON file with a `database` of videos, which other benchmarks use too."""

from pathlib import Path
from typing import Any

import orjson
from pydantic import BaseModel, ConfigDict, FiniteFloat

from pipeline.errors import UserError
from pipeline.manifests.dataset import Dataset, Entry, Problems, Split, some
from pipeline.manifests.finder import Finder
from pipeline.manifests.spreadsheet import read_text
from pipeline.settings import validated


class _Annotation(BaseModel):
    label: str
    segment: tuple[FiniteFloat, FiniteFloat]


class _Video(BaseModel):
    subset: str
    duration: float | None = None
    annotations: list[_Annotation] = []


class _File(BaseModel):
    database: dict[str, _Video]


def read_json(path: Path) -> Any:
    try:
        return orjson.loads(read_text(path))
    except orjson.JSONDecodeError as error:
        near = error.doc[max(error.pos - 60, 0) : error.pos + 20]
        raise UserError(f"{path}:{error.lineno}: it is not valid JSON ({error.msg}) near {near!r}") from error


def read_database(path: Path) -> dict[str, _Video]:
    return validated(_File, read_json(path), path, "key").database


class ActivityNet(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    annotations: str  # a path under the data folder, or a pattern for the file's name
    train: str = "training"  # the subset that plays each part
    test: str = "validation"
    predict: str | None = None

    def read(self, finder: Finder, problems: Problems) -> Dataset:
        path = finder.one(self.annotations)
        database, dataset = read_database(path), Dataset([])
        splits: dict[str | None, Split] = {self.predict: "predict", self.train: "train", self.test: "test"}
        subsets = sorted({video.subset for video in database.values()})
        for subset in sorted(filter(None, splits.keys() - subsets)):
            problems.add(path, f"it has no subset {subset!r}", f"choose from {', '.join(subsets)} in the manifest")
        for name, video in database.items():
            split, labels = splits.get(video.subset), sorted({each.label for each in video.annotations})
            if split == "train" and not labels:
                dataset.left_out[name] = "it has no annotation"
            elif split:
                dataset.entries.append(Entry(name, split, labels or None, str(path), video.duration))
                dataset.segments += [(name, each.label, *each.segment) for each in video.annotations]
        if empty := [name for name, _, start, end in dataset.segments if end <= start]:
            dataset.notes.append(f"{len(empty)} segments have no length ({some(empty)}), so nothing can match them.")
        return dataset
