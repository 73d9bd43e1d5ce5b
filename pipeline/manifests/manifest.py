"""Finding and reading a data set's manifest."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict

from pipeline.errors import UserError, nearest
from pipeline.manifests.activitynet import ActivityNet
from pipeline.manifests.dataset import Dataset, Problems
from pipeline.manifests.finder import Finder
from pipeline.manifests.published import Published
from pipeline.manifests.spreadsheet import read_text
from pipeline.manifests.tables import Tables
from pipeline.manifests.thumos14 import Thumos14
from pipeline.settings import RunSettings, Settings, validated
from pipeline.shipped import SHIPPED

FORMAT_VERSION = 1
Format = Tables | Thumos14 | ActivityNet
FORMATS: dict[str, type[Format]] = {"tables": Tables, "thumos14": Thumos14, "activitynet": ActivityNet}
YAML_SUFFIXES = (".yaml", ".yml")


class PaperFigures(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    detection: dict[str, dict[str, float]] = {}  # experiment -> IoU or "average" -> mAP
    classification: dict[str, float] = {}
    companion: str | None = None  # another data set whose experiments belong in the same tables


class Common(BaseModel):
    """The keys that every format has."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    version: int = FORMAT_VERSION
    format: str = "tables"
    data: Path | None = Path()  # from the manifest's folder; null means that the user must give it
    missing: Literal["refuse", "leave_out", "score_as_missed"] = "refuse"
    published_features: Published | None = None
    settings: dict[str, Any] = {}
    paper: PaperFigures = PaperFigures()


@dataclass(frozen=True)
class Manifest:
    name: str
    path: Path
    common: Common
    annotations: Format
    finder: Finder
    settings: Settings

    def read(self, problems: Problems) -> Dataset:
        dataset = self.annotations.read(self.finder, problems)
        dataset.name = self.name
        return dataset

    @property
    def published(self) -> Published | None:
        given, root = self.common.published_features, self.finder.root
        return given and given.model_copy(update={"path": root / given.path, "names": root / given.names})


def known_manifests() -> dict[str, Path]:
    """Those under `datasets/` in the working folder, which win, and those that ship with wtalc."""
    paths = [path for root in (SHIPPED, Path()) for path in sorted((root / "datasets").glob("*"))]
    return {_name(path): path for path in paths if path.suffix in YAML_SUFFIXES or _in_folder(path)}


def _name(path: Path) -> str:
    if path.is_file() and path.suffix in YAML_SUFFIXES and path.stem != "manifest":
        return path.stem
    return (path if path.is_dir() else path.parent).resolve().name


def _in_folder(folder: Path) -> Path | None:
    return next(
        (path for name in ("manifest.yaml", "manifest.yml", "videos.csv") if (path := folder / name).is_file()), None
    )


def find_manifest(dataset: str) -> Path:
    known, path = known_manifests(), Path(dataset).expanduser()
    if not dataset:
        listed = "".join(f"\n  {name}" for name in known)
        raise UserError(
            f"No data set was named. These manifests were found:{listed}\n"
            "Run:  snakemake -j 2 --config dataset=NAME\n"
            "NAME may also be a YAML manifest, or a folder that holds videos.csv."
        )
    for candidate in (path, known.get(dataset)):
        if candidate and (found := candidate if candidate.is_file() else _in_folder(candidate)):
            return found
    if path.is_dir():
        raise UserError(f"{path}: this folder holds no videos.csv or manifest.yaml; `wtalc init` drafts one")
    raise UserError(f"{dataset}: there is no such manifest or folder; {nearest(dataset, known)}")


class _UniqueKeys(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in names[:index]:
                raise yaml.MarkedYAMLError(problem=f"the key {key.value!r} is there twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


def _read_yaml(path: Path) -> dict[str, Any]:
    try:
        keys = yaml.load(read_text(path), _UniqueKeys) or {}
    except yaml.YAMLError as error:
        mark, cause = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        raise UserError(f"{path}:{mark.line + 1 if mark else 1}: it is not valid YAML: {cause}") from error
    if not isinstance(keys, dict):
        raise UserError(f"{path}:1: a manifest is lines of `key: value`")
    return {str(key): value for key, value in keys.items() if value is not None or key == "data"}


def open_manifest(config: Mapping[str, Any]) -> Manifest:
    """`config` holds the user's settings, which win over the manifest's."""
    given = validated(Settings, config)
    path = find_manifest(given.dataset)
    keys: dict[str, Any] = (
        _read_yaml(path) if path.suffix in YAML_SUFFIXES else {"videos": path.name}
    ) | given.dataset_options
    if isinstance(keys.get("version"), int) and keys["version"] > FORMAT_VERSION:
        raise UserError(f"{path}: manifest format {keys['version']} needs a newer wtalc")
    kind = FORMATS.get(name := str(keys.get("format", "tables")))
    if not kind:
        raise UserError(f"{path}: unknown format {name!r}; {nearest(name, FORMATS)}")
    whole: Any = validated(type("Keys", (kind, Common), {}), keys, path, "key")
    if misplaced := whole.settings.keys() & {"dataset", "data", "dataset_options"}:
        raise UserError(f"{path}: {min(misplaced)} does not belong under settings; remove it")
    own = validated(Settings, whole.settings, path)
    beside: dict[str, Any] = {
        name: path.parent / value.expanduser()
        for name, value in own
        if name in own.model_fields_set and isinstance(value, Path)
    }
    if own.features.endswith(".py"):
        beside["features"] = str(path.parent / Path(own.features).expanduser())
    settings = validated(Settings, whole.settings | beside | dict(config))
    paths = {name: value.expanduser() for name, value in settings if isinstance(value, Path)}
    settings = settings.model_copy(update=paths)
    return Manifest(_name(path), path, whole, whole, Finder(_data_folder(path, whole, settings), path.parent), settings)


def _data_folder(path: Path, common: Common, settings: RunSettings) -> Path:
    if not (settings.data or common.data):
        raise UserError(f"Say where {_name(path)} is unzipped: add data=FOLDER to --config, or --data FOLDER.")
    root = settings.data or path.parent / Path(str(common.data).replace("\\", "/")).expanduser()
    if not root.is_dir():
        raise UserError(f"{root}: the data folder does not exist; correct `data`")
    return root
