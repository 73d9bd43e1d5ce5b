"""From a decoded frame to the picture that a player would show, at the size that we want."""

from functools import partial

import av
import av.filter
import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter
from numpy.typing import NDArray

MAX_ASPECT = 16


class Presenter:
    """The first frame fixes the size, so a video that changes size midway still gives one shape."""

    def __init__(self, first: av.VideoFrame, stream: av.VideoStream, short_side: int, threads: int = 1) -> None:
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        self.transposed = abs(b) > abs(a)
        self.x_step, self.y_step = (-1 if term < 0 else 1 for term in ((c, b) if self.transposed else (a, d)))
        aspect = first.width * float(stream.sample_aspect_ratio or 1) / first.height
        if not 1 / MAX_ASPECT <= aspect <= MAX_ASPECT:
            raise ValueError(f"one side is more than {MAX_ASPECT} times the other, which is past the limit")
        self.width, self.height = round(short_side * max(aspect, 1)), round(short_side / min(aspect, 1))
        exact = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
        self.scale = partial(VideoReformatter().reformat, format="rgb24", interpolation=exact, threads=threads)

    def __call__(self, frame: av.VideoFrame) -> NDArray[np.uint8]:
        if frame.interlaced_frame and frame.height >= 4:
            frame = _top_field(frame)
        picture = self.scale(frame, self.width, self.height).to_ndarray()
        if self.transposed:
            picture = picture.swapaxes(0, 1)
        return np.ascontiguousarray(picture[:: self.y_step, :: self.x_step], np.uint8)


def _top_field(frame: av.VideoFrame) -> av.VideoFrame:
    """The two fields show different moments. One has all the lines that a short side of 256 needs."""
    graph = av.filter.Graph()
    graph.threads = 1
    source = graph.add_buffer(width=frame.width, height=frame.height, format=frame.format, time_base=frame.time_base)
    graph.link_nodes(source, graph.add("field", "top"), graph.add("buffersink")).configure()
    graph.vpush(frame)
    return graph.vpull()
