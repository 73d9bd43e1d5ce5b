"""Longer and larger videos, made from the footage given."""

from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks.flow import SIZE
from extractors import read_frames
from extractors.video import FPS
from pipeline.extract import video_files


def moving_frames(footage: Path) -> Iterator[NDArray[np.uint8]]:
    """For ever, and without still stretches, whose flow costs us almost nothing."""
    last = np.zeros(1)
    for video in cycle(video_files([footage])):
        for frame in islice(read_frames(video), 200):
            if frame.shape != last.shape or cv2.absdiff(frame, last).mean() > 0.5:
                yield (last := frame)


def joined_video(footage: Path, path: Path, seconds: float, size: tuple[int, int] = SIZE) -> Path:
    with av.open(str(path), "w") as output:
        stream = output.add_stream("libx264", FPS, {"preset": "veryfast", "crf": "20"}, width=size[0], height=size[1])
        for frame in islice(moving_frames(footage), round(seconds * FPS)):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24").reformat(*size, "yuv420p")))
        output.mux(stream.encode())
    return path


def repeated_video(source: Path, path: Path, times: int) -> Path:
    """Without encoding again. The title makes its content, and so its shard, its own."""
    with av.open(str(path), "w") as output, av.open(str(source)) as original:
        output.metadata["title"], video = path.name, original.streams.video[0]
        stream = output.add_stream_from_template(video)
        for turn in range(times):
            original.seek(0)
            for packet in original.demux(video):
                if packet.dts is not None and packet.pts is not None:
                    packet.pts, packet.dts = (
                        stamp + turn * (video.duration or 0) for stamp in (packet.pts, packet.dts)
                    )
                    packet.stream = stream
                    output.mux(packet)
    return path
