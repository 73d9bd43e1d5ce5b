"""Checking and hashing videos before any costly work."""

import contextlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from extractors.errors import VideoError
from extractors.files import FileMemo, content_id
from extractors.store import Video
from extractors.video.decoder import DecoderPool


def identify(
    paths: Sequence[Path], memo: FileMemo, cores: int, progress: Callable[[int], object] = id
) -> list[Video | VideoError]:
    """A video that `memo` knows is not opened."""
    decoders = DecoderPool()

    def learn(path: Path) -> tuple[str, float]:
        with decoders.borrow() as decoder:
            seconds = decoder.probe_seconds(path)
        return content_id(path), seconds

    def look(path: Path, learn: Callable[[Path], tuple[str, float]] | None) -> Video | VideoError | None:
        try:
            fact = memo.recall(path, learn)
        except FileNotFoundError, NotADirectoryError:
            return VideoError(path, "the file does not exist")
        except OSError as error:
            return VideoError(path, f"it cannot be read ({error.strerror})")
        except VideoError as error:
            return error
        return fact and Video(path, *fact)

    found = [look(path, None) for path in paths]
    new = [index for index, video in enumerate(found) if video is None]
    progress(len(paths) - len(new))
    with contextlib.closing(decoders), ThreadPoolExecutor(cores) as pool:
        for index, video in zip(new, pool.map(lambda index: look(paths[index], learn), new), strict=True):
            found[index] = video
            progress(1)
    return [video for video in found if video]
