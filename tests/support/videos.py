"""Videos whose frames show their own number, in a row of black and white blocks."""

from fractions import Fraction

import av
import numpy as np

BITS = 10


def numbered(number, width=160, height=96):
    """The blocks fill the top half. Below are a red patch on the left and a grey one on the right."""
    picture = np.full((height, width, 3), 100, np.uint8)
    bits = (number >> (np.arange(width) * BITS // width)) & 1
    picture[: height // 2] = 255 * bits[None, :, None]
    picture[height // 2 :, : width // 2] = (200, 40, 60)
    return picture


def number_in(picture):
    height, width, _ = picture.shape
    samples = picture[height // 4, ((np.arange(BITS) + 0.5) * width / BITS).astype(int), 1]
    return int(((samples > 127) << np.arange(BITS)).sum())


def write(path, pictures, fps=25, times=None, codec="libx264", pix_fmt="yuv420p", **extras):
    """`times` are the frames' stamps in seconds. The extras are hooks and options that make a video awkward."""
    pictures, tick = (
        list(pictures),
        extras.get("tick") or (Fraction(1, 12000) if times is not None else 1 / Fraction(fps)),
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(f"file:{path}", "w", extras.get("format"), container_options=extras.get("muxer")) as output:
        finish = extras.get("first", lambda _: None)(output)
        options = {"crf": "12", "preset": "veryfast"} if codec == "libx264" else {}
        stream = output.add_stream(codec, Fraction(fps), options | extras.get("options", {}))
        context = stream.cctx
        context.height, context.width = pictures[0].shape[:2]
        context.pix_fmt, context.time_base, context.thread_count = pix_fmt, tick, 1
        if codec != "libx264":
            context.bit_rate = 4_000_000
        extras.get("prepare", lambda _: None)(stream)
        packets = []
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
            frame = frame.reformat(format=pix_fmt, **extras.get("colour", {}))
            frame.pts, frame.time_base = index if times is None else round(times[index] / tick), tick
            packets += stream.encode(frame)
        output.mux(extras.get("edit", list)([*packets, *stream.encode()]))
        if finish:
            finish()
    return path


def counting(path, frames=30, **options):
    return write(path, map(numbered, range(frames)), **options)


def add_sound(output, seconds=1):
    stream = output.add_stream("aac", 16000, layout="mono")

    def finish():
        wave = np.sin(np.arange(16000 * seconds, dtype=np.float32) / 5)[None]
        frame = av.AudioFrame.from_ndarray(wave, "fltp", "mono")
        frame.sample_rate, frame.pts = 16000, 0
        output.mux([*stream.encode(frame), *stream.encode()])

    return finish


def drifting(events, seconds, seed, size=(48, 64)):
    """A texture that slides "right" or "down" during each (direction, start, end), and is still otherwise."""
    random = np.random.default_rng(seed)
    cells = random.integers(40, 215, (size[0] // 4, size[1] // 4, 1)) + random.integers(-30, 30, 3)
    picture = np.kron(cells, np.ones((4, 4, 1))).astype(np.uint8)
    for frame in range(round(25 * seconds)):
        yield picture
        for direction, start, end in events:
            if start <= frame / 25 < end:
                picture = np.roll(picture, -1 if direction == "left" else 1, axis=int(direction != "down"))
