"""Labelled stretches of videos, in columns: detections, truth, or ambiguous parts."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Segments:
    videos: NDArray[np.object_]
    labels: NDArray[np.object_]
    bounds: NDArray[np.float64]  # [segment, (start, end)], in seconds
    scores: NDArray[np.float64]

    @classmethod
    def of(cls, rows: Iterable[tuple[Any, ...]]) -> Self:
        """From (video, label, start, end) or (video, label, start, end, score)."""
        videos, labels, starts, ends, *scores = list(zip(*rows, strict=True)) or [()] * 4
        ranks = np.array(scores[0], float) if scores else np.ones(len(videos))
        return cls(np.array(videos, object), np.array(labels, object), np.array([starts, ends], float).T, ranks)

    def __len__(self) -> int:
        return len(self.videos)

    def __getitem__(self, chosen: NDArray[Any]) -> Self:
        return type(self)(self.videos[chosen], self.labels[chosen], self.bounds[chosen], self.scores[chosen])

    def in_videos(self, videos: Iterable[str]) -> NDArray[np.bool_]:
        return np.fromiter(map(set(videos).__contains__, self.videos), bool, len(self))


def overlap(first: NDArray[np.float64], second: NDArray[np.float64]) -> NDArray[np.float64]:
    """Intersection over union of bounds [..., 2]."""
    shared = np.maximum(np.minimum(first[..., 1], second[..., 1]) - np.maximum(first[..., 0], second[..., 0]), 0)
    union = (first[..., 1] - first[..., 0]) + (second[..., 1] - second[..., 0]) - shared
    return np.divide(shared, union, out=np.zeros_like(shared), where=union > 0)
