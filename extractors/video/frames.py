"""Frames at a fixed rate, chosen by time stamp. Time 0 is the first displayed frame."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from extractors.errors import VideoError
from extractors.video import FPS, SHORT_SIDE
from extractors.video.container import MAX_HOURS, header_seconds, open_video
from extractors.video.picture import Presenter

ROUNDING_SECONDS = 0.0005  # Matroska stamps frames to the nearest millisecond
RESTART_SECONDS = 1.0  # a clock that steps back by more than this was restarted, as in joined recordings
MAX_DAMAGED_SHARE = 0.2


class FrameReader:
    """Iterate for the frames. Afterwards `seconds` is the video's length, and `damaged` counts bad packets."""

    def __init__(self, path: Path, fps: float = FPS, short_side: int = SHORT_SIDE, threads: int = 1) -> None:
        self.path, self.fps, self.short_side, self.threads = path, fps, short_side, threads
        self.seconds = self.claimed_seconds = 0.0
        self.damaged = self.packets = 0

    def __iter__(self) -> Iterator[NDArray[np.uint8]]:
        with open_video(self.path) as (container, stream):
            self.claimed_seconds = header_seconds(container, stream)
            stream.cctx.thread_count, stream.cctx.thread_type = self.threads, "AUTO"
            present, index = None, 0
            for frame, until in self._displayed(container, stream):
                if until > MAX_HOURS * 3600:
                    raise VideoError(self.path, f"it runs past the limit of {MAX_HOURS} hours; split it")
                try:
                    present = present or Presenter(frame, stream, self.short_side, self.threads)
                except ValueError as error:
                    raise VideoError(self.path, str(error)) from error
                picture = None
                while index / self.fps < until - ROUNDING_SECONDS or not index:
                    picture = present(frame) if picture is None else picture.copy()
                    yield picture
                    index += 1
                self.seconds = until
        self._check_whole()

    def _displayed(self, container: InputContainer, stream: av.VideoStream) -> Iterator[tuple[av.VideoFrame, float]]:
        """Each frame with the time until which it is shown."""
        tick, period = float(stream.time_base), 1 / float(stream.guessed_rate or FPS)
        shown, start, origin, stamped = None, 0.0, None, 0.0
        for frame in self._decoded(container, stream):
            # AVI stores no display times. FFmpeg's guesses are out of order, but its decoding times step evenly.
            stamp = frame.dts if container.format.name == "avi" else frame.best_effort_timestamp
            expected = start + period if shown else 0.0
            time = expected
            if stamp is not None:
                if origin is None:
                    # Players show a damaged opening as lost time, but join a broadcast at its first whole picture.
                    lost = self.damaged and stream.start_time is not None and "mpeg" not in container.format.name
                    origin = min(stream.start_time or 0, stamp) * tick if lost else stamp * tick - expected
                if stamp * tick - origin < stamped - RESTART_SECONDS:
                    origin = stamp * tick - expected
                if stamp * tick - origin > stamped:
                    time = max(stamp * tick - origin, start)
                stamped = stamp * tick - origin
            if shown:
                yield shown, time
            shown, start = frame, time
            # A muxer parts repeated stamps by one tick, which is not how long a frame lasts.
            period = frame.duration * tick if frame.duration * tick > 4 * ROUNDING_SECONDS else period
        if shown:
            yield shown, start + period

    def _decoded(self, container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
        for packet in container.demux(stream):
            self.packets += 1
            try:
                frames = packet.decode()
            except av.InvalidDataError, av.error.PermissionError:  # some decoders answer bad data with EPERM
                self.damaged += 1
                continue
            self.damaged += packet.is_corrupt or any(frame.is_corrupt for frame in frames)
            yield from frames

    def _check_whole(self) -> None:
        if not self.seconds:
            raise VideoError(self.path, "none of its frames can be decoded")
        with self.path.open("rb") as file:
            file.seek(max(self.path.stat().st_size - 1024, 0))
            # Headers lie about length, so ending early counts only with a second sign: space that was never filled.
            if self.seconds < self.claimed_seconds - 0.5 and not any(file.read()):
                lengths = f"{self.seconds:.1f} of {self.claimed_seconds:.1f} s"
                raise VideoError(self.path, f"it is truncated: only {lengths} were written; download it again")
        if self.damaged > max(5, MAX_DAMAGED_SHARE * self.packets):
            raise VideoError(self.path, f"{self.damaged} of its {self.packets} packets are damaged; replace the file")


def read_frames(path: Path | str, fps: float = FPS, short_side: int = SHORT_SIDE) -> Iterator[NDArray[np.uint8]]:
    """Upright RGB frames [H, W, 3]. Frame i is the picture on show at i / fps seconds."""
    return iter(FrameReader(Path(path), fps, short_side))


def probe_seconds(path: Path) -> float:
    """Check that a video opens and shows a frame, and estimate its length without decoding it all."""
    reader = FrameReader(path)
    next(iter(reader))
    if 0 < reader.claimed_seconds <= MAX_HOURS * 3600:
        return reader.claimed_seconds
    with open_video(path) as (container, stream):
        stamps = [float(packet.pts * stream.time_base) for packet in container.demux(stream) if packet.pts is not None]
        seconds = max(stamps) - min(stamps) if stamps else 0.0
    if seconds > MAX_HOURS * 3600:
        raise VideoError(path, f"it runs past the limit of {MAX_HOURS} hours; split it")
    return seconds
