"""Drawing training batches. A batch's rows are packed end to end, so no layer computes on padding."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from wtalc.settings import TrainSettings


class Rows(Protocol):
    """Features [rows, width]: an array, or anything that reads a slice of one."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: slice, /) -> NDArray[np.float32]: ...


@dataclass(frozen=True)
class TrainingVideo:
    features: Rows
    classes: Sequence[int]  # empty for a background video
    stride_seconds: float


def to_device(values: Any, device: torch.device, dtype: torch.dtype | None = None) -> torch.Tensor:
    """From pinned memory, a copy to a GPU is queued and the host goes on."""
    tensor = torch.as_tensor(values, dtype=dtype)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


class Batch:
    def __init__(self, features: torch.Tensor, lengths: Sequence[int], tags: NDArray[np.bool_]) -> None:
        self.features = features  # [row, width]
        self.host_lengths, self.host_tags = np.asarray(lengths), tags
        self.lengths = self.put(lengths)  # [video]
        self.tags = self.put(tags, torch.float32)  # [video, class]
        self.owner = self.put(np.repeat(np.arange(len(lengths)), lengths))  # [row]: its video
        steps = np.arange(max(lengths))
        self.is_real = self.put(steps < self.host_lengths[:, None])  # [video, time]
        starts = np.cumsum(lengths) - lengths
        self._rows = self.put((starts[:, None] + np.minimum(steps, self.host_lengths[:, None] - 1)).ravel())

    def put(self, values: Any, dtype: torch.dtype | None = None) -> torch.Tensor:
        return to_device(values, self.features.device, dtype)

    def by_video(self, values: torch.Tensor, padding: float) -> torch.Tensor:
        """[row, n] -> [video, time, n]."""
        padded = values.index_select(0, self._rows).unflatten(0, self.is_real.shape)
        return padded.masked_fill(~self.is_real[..., None], padding)

    def same_class_pairs(self) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
        """The video and the class of each tag that another video shares, and the pairs [pair, 2] of those tags."""
        usable = self.host_tags & (self.host_lengths > 1)[:, None]  # equation 7 is undefined for one row
        classes, videos = np.nonzero((usable & (usable.sum(axis=0) > 1)).T)
        pairs = [pair for shared in np.unique(classes) for pair in combinations(np.flatnonzero(classes == shared), 2)]
        return videos, classes, np.array(pairs, np.intp).reshape(-1, 2)


class Sampler:
    def __init__(
        self,
        videos: Sequence[TrainingVideo],
        class_count: int,
        settings: TrainSettings,
        device: torch.device,
        dtype: torch.dtype,
        cache_bytes: float,
    ) -> None:
        self.videos, self.settings, self.device, self.dtype = videos, settings, device, dtype
        self.lengths = np.array([video.features.shape[0] for video in videos])
        self.tags = np.zeros((len(videos), class_count), bool)
        for tags, video in zip(self.tags, videos, strict=True):
            tags[list(video.classes)] = True
        pools = (np.flatnonzero(tagged & (self.lengths > 1)) for tagged in self.tags.T)
        self.pools = [pool for pool in pools if len(pool) > 1]
        self.cache: dict[int, torch.Tensor] = {}
        self.spare_bytes = cache_bytes

    def choose(self, random: np.random.Generator) -> list[int]:
        """Distinct videos: first some pairs, from classes drawn evenly, then others at random."""
        size, chosen, pairs = min(self.settings.batch_size, len(self.videos)), list[int](), 0

        def draw(pool: NDArray[np.intp] | int, available: int, count: int) -> bool:
            drawn = random.choice(pool, min(available, count + len(chosen)), replace=False).tolist()
            fresh = [video for video in drawn if video not in chosen][: min(count, size - len(chosen))]
            chosen.extend(fresh)
            return bool(fresh)

        for pool in np.tile(random.permutation(len(self.pools)), self.settings.pairs):
            if pairs == self.settings.pairs:
                break
            pairs += draw(self.pools[pool], len(self.pools[pool]), 2)
        draw(len(self.videos), len(self.videos), size - len(chosen))
        return chosen

    def crop(self, video: int, random: np.random.Generator) -> slice:
        length = int(self.lengths[video])
        rows = min(max(round(self.settings.crop_seconds / self.videos[video].stride_seconds), 1), length)
        start = int(random.integers(length - rows + 1))
        return slice(start, start + rows)

    def batch(self, random: np.random.Generator) -> Batch:
        chosen = self.choose(random)
        clips = [self._read(video, self.crop(video, random)) for video in chosen]
        return Batch(torch.cat(clips), [len(clip) for clip in clips], self.tags[chosen])

    def _read(self, video: int, rows: slice) -> torch.Tensor:
        features = self.videos[video].features
        if video not in self.cache:
            size = features.shape[0] * features.shape[1] * self.dtype.itemsize
            if size > self.spare_bytes:
                return to_device(features[rows], self.device, self.dtype)
            self.spare_bytes -= size
            self.cache[video] = to_device(features[:], self.device, self.dtype)
        return self.cache[video][rows]
