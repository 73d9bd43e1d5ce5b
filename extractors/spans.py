"""Cutting a stream of frames into spans: the units of work that threads share out."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Tiling:
    """In frames. Row i starts at i * stride and exists if its whole window does; row 0 always exists."""

    stride: int
    window: int
    reach: int  # how many frames a row reads; past the video's end the last frame repeats
    rows_per_span: int


@dataclass
class Span:
    starts: range  # the first frame of each row, counted from the video's start
    frames: NDArray[np.uint8]  # [N, H, W, 3], from frame starts[0]
    earlier: tuple[range, Future[dict[int, Any]]] | None  # the previous span's `starts` and `fields`
    fields: Future[dict[int, Any]] = field(default_factory=Future)  # flow by frame number, for the next span


def cut_spans(read: Callable[[int], NDArray[np.uint8]], tiling: Tiling) -> Iterator[Span]:
    wanted = (tiling.rows_per_span - 1) * tiling.stride + max(tiling.reach, tiling.window, tiling.stride)
    frames, first, earlier = read(wanted), 0, None
    ended = len(frames) < wanted
    while True:
        rows = min((len(frames) - tiling.window) // tiling.stride + 1, tiling.rows_per_span)
        if rows < 1 and first:
            return
        rows = max(rows, 1)
        needed = (rows - 1) * tiling.stride + tiling.reach
        padded = frames if len(frames) >= needed else frames[np.minimum(np.arange(needed), len(frames) - 1)]
        span = Span(range(first, first + rows * tiling.stride, tiling.stride), padded, earlier)
        earlier, first, frames = (span.starts, span.fields), span.starts.stop, frames[rows * tiling.stride :]
        yield span
        if not ended:
            more = read(wanted - len(frames))
            frames = np.concatenate([frames, more]) if len(more) else frames
            ended = len(frames) < wanted
