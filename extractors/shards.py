"""The shard: one video's features, with their timing and recipe, in one safetensors file."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import orjson
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open

from extractors.errors import ExtractionError
from extractors.files import write_whole
from extractors.recipe import STREAMS, ImportedRecipe, Recipe

FORMAT_VERSION = 1
METADATA_KEY = "wtalc.shard"


class Timing(BaseModel, frozen=True):
    """Row i covers [i * stride_seconds, i * stride_seconds + window_seconds)."""

    stride_seconds: float
    window_seconds: float
    duration_seconds: float


class ShardHeader(BaseModel, frozen=True):
    recipe: Recipe | ImportedRecipe
    video_id: str  # SHA-256 of the whole video file
    video_name: str
    timing: Timing
    damaged_packets: int = 0


@dataclass(frozen=True)
class Shard:
    """`rgb` and `flow` are [rows, width]. A stream that was not extracted has width 0."""

    rgb: NDArray[np.float32]
    flow: NDArray[np.float32]
    header: ShardHeader

    @property
    def timing(self) -> Timing:
        return self.header.timing

    @property
    def recipe(self) -> Recipe | ImportedRecipe:
        return self.header.recipe

    @property
    def joined(self) -> NDArray[np.float32]:
        return np.concatenate([self.rgb, self.flow], axis=1)


def _checksum(header: ShardHeader, arrays: dict[str, NDArray[np.float32]]) -> int:
    total = zlib.crc32(np.array(list(header.timing.model_dump().values()), "<f8").data)
    for name in STREAMS:
        total = zlib.crc32(arrays[name].data, total)
    return total


def save_shard(path: Path, shard: Shard) -> None:
    arrays = {name: np.ascontiguousarray(getattr(shard, name), np.float32) for name in STREAMS}
    fields = {"version": FORMAT_VERSION, "crc32": _checksum(shard.header, arrays)} | shard.header.model_dump()
    write_whole(path, safetensors.numpy.save(arrays, {METADATA_KEY: orjson.dumps(fields).decode()}))


class NewerFormatError(ExtractionError):
    pass


def load_shard(path: Path | str) -> Shard:
    try:
        with safe_open(path, "numpy") as file:
            fields = orjson.loads((file.metadata() or {})[METADATA_KEY])
            if fields["version"] > FORMAT_VERSION:
                raise NewerFormatError(f"{path}: shard format {fields['version']} needs a newer wtalc")
            arrays = {name: file.get_tensor(name) for name in STREAMS}
        header = ShardHeader.model_validate(fields)
        if _checksum(header, arrays) != fields["crc32"]:
            raise ValueError("checksum")
    except FileNotFoundError as error:
        raise ExtractionError(f"{path}: the shard does not exist") from error
    except (SafetensorError, KeyError, ValueError, TypeError) as error:
        raise ExtractionError(f"{path}: it is damaged, or is not a shard") from error
    return Shard(arrays["rgb"], arrays["flow"], header)


class ShardRows:
    """A shard's joined rows, read from disk one slice at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with safe_open(path, "numpy") as file:
            shapes = {name: file.get_slice(name).get_shape() for name in STREAMS}
            fields = orjson.loads(file.metadata()[METADATA_KEY])
        self.timing, self.damaged_packets = Timing.model_validate(fields["timing"]), fields["damaged_packets"]
        self.widths = {name: shape[1] for name, shape in shapes.items() if shape[1]}
        self.shape = shapes["rgb"][0], sum(self.widths.values())

    def __getitem__(self, rows: slice) -> NDArray[np.float32]:
        with safe_open(self.path, "numpy") as file:
            return np.concatenate([file.get_slice(name)[rows] for name in self.widths], axis=1)
