"""A strip of small pictures of a video, taken while its frames pass by, and kept beside its shard."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from extractors.files import write_whole
from extractors.spans import Span

MOST_PICTURES, HEIGHT = 16, 72


def rows_per_picture(rows: int) -> int:
    """The smallest power of two that gives no more than the most pictures."""
    return 1 << ((rows - 1) // MOST_PICTURES).bit_length()


def preview_path(shard: Path) -> Path:
    return shard.with_suffix(".jpg")


class Preview:
    def __init__(self) -> None:
        self.pictures: dict[int, NDArray[np.uint8]] = {}

    def add(self, span: Span) -> None:
        for start in span.starts:
            row, frame = start // span.starts.step, span.frames[start - span.starts[0]]
            if row % rows_per_picture(row + 1) == 0:  # the length is unknown yet, but no other row can be wanted
                size = round(HEIGHT * frame.shape[1] / frame.shape[0]), HEIGHT
                self.pictures[row] = np.asarray(cv2.resize(frame, size, interpolation=cv2.INTER_AREA), np.uint8)

    def save(self, shard: Path, rows: int) -> None:
        strip = np.hstack([self.pictures[row] for row in range(0, rows, rows_per_picture(rows))])
        image = cv2.imencode(".jpg", strip[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 60])[1]
        write_whole(preview_path(shard), image.tobytes())
