"""Features that someone else extracted, in the three layouts that research code uses."""

import codecs
import hashlib
import io
import pickle
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from extractors.errors import VideoError
from extractors.files import FileMemo, content_id, replacing
from extractors.recipe import STREAMS, ImportedRecipe
from extractors.shards import Shard, ShardHeader, Timing
from pipeline.errors import UserError
from pipeline.manifests.dataset import Entry
from pipeline.manifests.finder import stem

Layout = Literal["streams", "single", "joint"]
JOINT_FILE, NAMES_FILE = "features.npy", "videoname.npy"


class Published(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str = Field("published", pattern=r"^\w[\w.-]*$")
    layout: Layout  # rgb/<id>.npy beside flow/<id>.npy; <id>.npy; or one array of arrays
    path: Path = Path()  # the folder or, for `joint`, the file
    names: Path = Path(NAMES_FILE)  # for `joint`: the videos, in its order
    rows_per_second: float | None = Field(None, gt=0)  # without it, a video's rows share its `duration` evenly
    window_seconds: float | None = Field(None, gt=0)  # by default, rows do not overlap
    widths: tuple[int, int] = (1024, 1024)  # RGB, then flow

    @property
    def recipe(self) -> ImportedRecipe:
        return ImportedRecipe(imported=self.name)

    def files(self, video: str) -> list[Path]:
        if self.layout == "joint":
            return [self.path, self.names]
        folders = [self.path / stream for stream in STREAMS] if self.layout == "streams" else [self.path]
        names = [f"{video}.npy", f"{stem(video)}.npy", f"v_{video}.npy"]
        name = next((name for name in names if (folders[0] / name).exists()), names[0])
        return [folder / name for folder in folders]

    def identify(self, entry: Entry, memo: FileMemo) -> str:
        """An id for all that decides the entry's shard."""
        files = self.files(entry.name)
        if absent := [path for path in files if not path.is_file()]:
            raise VideoError(absent[0], "the file does not exist")
        if not (self.rows_per_second or entry.duration) and entry.split != "train":
            raise VideoError(files[0], "its rows have no times; give it a `duration`, or set rows_per_second")
        facts = [memo.recall(path, content_id) for path in files], entry.name * (self.layout == "joint")
        timing = self.rows_per_second, self.window_seconds, entry.duration, self.widths
        return hashlib.sha256(repr((facts, timing)).encode()).hexdigest()

    def shards(self, entries: Sequence[Entry]) -> Iterator[Shard | VideoError]:
        joint = {}
        if self.layout == "joint":
            names, arrays = load_array(self.names).astype(str).ravel().tolist(), load_array(self.path)
            if len(names) != len(arrays):
                raise UserError(f"{self.path} holds {len(arrays)} videos, but {self.names} names {len(names)}")
            joint = dict(zip(names, arrays, strict=True))
        for entry in entries:
            try:
                if self.layout != "joint":
                    yield self._shard(entry, [load_array(path) for path in self.files(entry.name)])
                elif (array := joint.get(entry.name, joint.get(stem(entry.name)))) is not None:
                    yield self._shard(entry, [np.asarray(array)])
                else:
                    raise ValueError(f"it is not among the videos in {self.names}")
            except (ValueError, UserError) as error:
                yield VideoError(entry.path, str(error))

    def _shard(self, entry: Entry, arrays: list[NDArray[Any]]) -> Shard:
        for array, width in zip(arrays, self.widths if len(arrays) == 2 else [sum(self.widths)], strict=True):
            if array.ndim != 2 or array.shape[1] != width or not len(array) or array.dtype.kind not in "fiu":
                shape = f"{array.dtype} {list(array.shape)}"
                raise ValueError(f"its features are {shape}, not numbers [rows, {width}]; check the manifest's widths")
            if not np.isfinite(array).all():
                raise ValueError(f"its features hold NaN or infinity in row {np.argwhere(~np.isfinite(array))[0, 0]}")
        rgb, flow = arrays if len(arrays) == 2 else np.split(arrays[0], self.widths[:1], axis=1)
        if abs(len(rgb) - len(flow)) > 1:
            raise ValueError(f"it has {len(rgb)} RGB rows but {len(flow)} flow rows")
        rows = min(len(rgb), len(flow))
        # A training video needs no true times: they only size its crop.
        stride = 1 / self.rows_per_second if self.rows_per_second else (entry.duration or rows) / rows
        window = self.window_seconds or stride
        duration = entry.duration or (rows - 1) * stride + window
        timing = Timing(stride_seconds=stride, window_seconds=window, duration_seconds=duration)
        header = ShardHeader(recipe=self.recipe, video_id=entry.content_id, video_name=entry.name, timing=timing)
        return Shard(rgb[:rows].astype(np.float32), flow[:rows].astype(np.float32), header)


class _ArraysOnly(pickle.Unpickler):
    """Builds arrays and nothing else, so a pickle can run no code."""

    ALLOWED: dict[str, Any] = {  # noqa: RUF012
        "_reconstruct": lambda *_: np.empty(0),
        "scalar": lambda dtype, data: np.frombuffer(data.encode("latin1") if isinstance(data, str) else data, dtype)[0],
        "ndarray": None,  # only ever passed to _reconstruct; called, it could forge object pointers
        "dtype": np.dtype,
        "encode": lambda text, _: codecs.encode(text, "latin1"),
    }

    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] not in ("numpy", "_codecs") or name not in self.ALLOWED:
            raise pickle.UnpicklingError(f"it holds a pickled {module}.{name}, which is not an array and is not run")
        return self.ALLOWED[name]


def load_array(path: Path) -> NDArray[Any]:
    with path.open("rb") as file:
        try:
            major, _ = np.lib.format.read_magic(file)
            read_header = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
            if read_header(file)[2].hasobject:
                return np.asarray(_ArraysOnly(file, encoding="latin1").load())
            return np.asarray(np.load(path, allow_pickle=False))
        except (ValueError, EOFError, TypeError, pickle.UnpicklingError) as error:
            raise UserError(f"{path}: it cannot be read as a NumPy array: {error}") from error


def write_layout(shards: Iterator[tuple[str, Shard]], layout: Layout, out: Path) -> None:
    def save(path: Path, array: NDArray[Any]) -> None:
        with replacing(path) as temporary, io.FileIO(temporary, "w") as file:
            np.save(file, array)

    joint = {}
    for name, shard in shards:
        if layout == "streams":
            for stream in STREAMS:
                save(out / stream / f"{name}.npy", getattr(shard, stream))
        elif layout == "single":
            save(out / f"{name}.npy", shard.joined)
        else:
            joint[name] = shard.joined
    if joint:
        save(out / JOINT_FILE, np.fromiter(joint.values(), object, len(joint)))
        save(out / NAMES_FILE, np.array([name.encode() for name in joint]))
