"""Sharing videos out among threads, each of which decodes a span and then computes it on one core.

A thread takes its next span from a video that is already open if it can, and opens another if it cannot.
So one long video fills every core, and so do many short ones.
"""

import contextlib
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import cv2
import torch
from filelock import FileLock, Timeout

from extractors.errors import VideoError
from extractors.files import content_id
from extractors.spans import Span, Tiling, cut_spans
from extractors.store import Store, Video
from extractors.video.decoder import DecoderPool


def rows_per_span(device: torch.device, stride: int) -> int:
    """256 frame pairs give each multiprocessor of a large GPU two. The rows' own limit bounds a span's memory."""
    return min(max(256 // stride, 1), 32) if device.type == "cuda" else 1


@dataclass
class Ending:
    """What is known of a video only once it has been read to its end."""

    seconds: float = 0.0
    damaged: int = 0


class Stage(Protocol):
    @property
    def recipe(self) -> Any: ...

    @property
    def tiling(self) -> Tiling: ...

    def writer(
        self, video: Video, path: Path, ending: Ending
    ) -> contextlib.AbstractContextManager[Callable[[Span], None]]:
        """Gives a function that takes spans from any thread. Writes `path` at the end, unless there was an error."""


@dataclass
class _OpenVideo:
    spans: Generator[Span]
    add: Callable[[Span], None]
    resources: contextlib.ExitStack
    users: int = 1  # the spans being computed, and one more until the last has been read
    error: BaseException | None = None


class Scheduler:
    def __init__(self, stage: Stage, store: Store, cores: int, progress: Callable[[float], object]) -> None:
        self.stage, self.store, self.cores, self.progress = stage, store, cores, progress
        self.changed = threading.Condition()
        self.waiting: deque[Video] = deque()
        self.readable: deque[_OpenVideo] = deque()
        self.being_read = 0
        self.stopping = False
        self.decoders = DecoderPool()
        self.failures: list[VideoError] = []

    def run(self, videos: Iterable[Video]) -> list[VideoError]:
        """Write each video's file, unless the store holds it. A bad video is returned, and stops no other."""
        self.waiting.extend(videos)
        with _one_thread_per_call(), contextlib.closing(self.decoders), ThreadPoolExecutor(self.cores) as pool:
            try:
                for worker in as_completed([pool.submit(self._work) for _ in range(self.cores)]):
                    worker.result()
            finally:
                with self.changed:
                    self.stopping = True
                    self.changed.notify_all()
                pool.shutdown()
                for video in self.readable:
                    self._release(video, _StoppedError())
        return self.failures

    def _work(self) -> None:
        while taken := self._take():
            video, span, error = None, None, None
            try:
                video = taken if isinstance(taken, _OpenVideo) else self._open(taken)
                span = next(video.spans, None) if video else None
            except BaseException as raised:
                error = raised
            with self.changed:
                self.being_read -= 1
                if video and span:
                    video.users += 1
                    self.readable.append(video)
                self.changed.notify_all()
            if video and span:
                try:
                    video.add(span)
                    self.progress(len(span.starts) * span.starts.step / self.stage.recipe.fps)
                except BaseException as raised:
                    error = raised
            if video:
                self._release(video, error)
            if error and not (video and isinstance(error, VideoError)):
                raise error

    def _take(self) -> _OpenVideo | Video | None:
        with self.changed:
            self.changed.wait_for(lambda: self.stopping or self.readable or self.waiting or not self.being_read)
            if self.stopping or not (self.readable or self.waiting):
                return None
            self.being_read += 1
            return self.readable.popleft() if self.readable else self.waiting.popleft()

    def _open(self, video: Video) -> _OpenVideo | None:
        recipe, ending = self.stage.recipe, Ending()
        path = self.store.path(recipe, video.id)
        with contextlib.ExitStack() as resources:
            try:
                lock = FileLock(self.store.root / ".locks" / f"{recipe.key}-{video.id}", thread_local=False)
                resources.enter_context(lock.acquire(timeout=0.05))
            except Timeout:  # another run is at work on it, so come back later
                self.waiting.append(video)
                return None
            if self.store.holds(recipe, video.id):
                self.progress(video.seconds)
                return None
            add = resources.enter_context(self.stage.writer(video, path, ending))
            return _OpenVideo(self._spans(video, ending), add, resources.pop_all())

    def _spans(self, video: Video, ending: Ending) -> Generator[Span]:
        # One decoding thread feeds about eight cores, so it needs help only when few videos are left.
        threads = max(self.cores // 4 // (len(self.waiting) + 1), 1)
        with self.decoders.borrow() as decoder:
            decoder.open(video.path, self.stage.recipe.fps, self.stage.recipe.short_side, threads)
            yield from cut_spans(decoder.read, self.stage.tiling)
            ending.seconds, ending.damaged = decoder.seconds, decoder.damaged
        if not video.path.is_file() or content_id(video.path) != video.id:
            raise VideoError(video.path, "it changed while the run was under way; run the command again")

    def _release(self, video: _OpenVideo, error: BaseException | None) -> None:
        with self.changed:
            video.error = video.error or error
            video.users -= 1
            if video.users:
                return
        video.spans.close()
        try:
            with video.resources:
                if video.error:
                    raise video.error
        except VideoError as failure:
            self.failures.append(failure)
        except BaseException as raised:
            if raised is not video.error:  # the thread that met `video.error` reports it
                raise


class _StoppedError(Exception):
    pass


@contextlib.contextmanager
def _one_thread_per_call() -> Iterator[None]:
    torch_threads, opencv_threads = torch.get_num_threads(), cv2.getNumThreads()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        torch.set_num_threads(torch_threads)
        cv2.setNumThreads(opencv_threads)
