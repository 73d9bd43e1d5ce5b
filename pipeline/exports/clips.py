"""One cut clip for each detection, upright, with its sound, as H.264 in mp4."""

from fractions import Fraction
from pathlib import Path

import av

from extractors.files import replacing
from extractors.video.container import open_video
from extractors.video.picture import Presenter
from pipeline.exports.naming import file_stems, safe_name, video_file
from pipeline.manifests.finder import Finder
from pipeline.results import Ranked

TICK = Fraction(1, 90_000)
SEEK_MARGIN_SECONDS = 10  # some containers seek past the key frame that they were asked for


def export(videos: Ranked, out: Path, finder: Finder) -> None:
    for video, name in file_stems(videos).items():
        for label, start, end, _ in videos[video]:
            clip = out / f"{name}_{safe_name(label)}_{start:.2f}-{end:.2f}.mp4"
            with replacing(clip) as temporary:
                cut(video_file(video, finder), start, end, temporary)


def cut(video: Path, start: float, end: float, clip: Path) -> None:
    with open_video(video) as (container, stream):
        first = next(container.decode(stream))
        origin, present = first.time or 0, Presenter(first, stream, min(first.width, first.height))
    with open_video(video) as (container, stream), av.open(f"file:{clip}", "w", "mp4") as output:
        picture = output.add_stream("libx264", stream.guessed_rate or 25, {"preset": "veryfast", "crf": "20"})
        height, width, _ = present(first).shape
        picture.cctx.width, picture.cctx.height, picture.cctx.time_base = width + width % 2, height + height % 2, TICK
        sounds = [each for each in container.streams.audio if each.cctx][:1]
        sound = output.add_stream("aac", 48_000) if sounds else None
        if start > SEEK_MARGIN_SECONDS:
            container.seek(int((origin + start - SEEK_MARGIN_SECONDS) * av.time_base))

        def show(frame: av.VideoFrame, seconds: float) -> None:
            upright = av.VideoFrame.from_ndarray(present(frame), "rgb24")
            upright.pts, upright.time_base = round(seconds / TICK), TICK
            output.mux(picture.encode(upright))

        held, held_from = None, 0.0
        for frame in (each for packet in container.demux(stream, *sounds) for each in packet.decode()):
            seconds = (getattr(frame, "time", 0) or 0) - origin - start
            if isinstance(frame, av.VideoFrame):
                if seconds >= end - start - 1e-3:
                    break
                if held and seconds > held_from + 1e-3:
                    show(held, held_from)
                held, held_from = frame, max(seconds, held_from)
            elif sound and isinstance(frame, av.AudioFrame) and 0 <= seconds < end - start:
                frame.pts = round(seconds / frame.time_base)
                output.mux(sound.encode(frame))
        if held:
            show(held, held_from)
        output.mux([*picture.encode(), *(sound.encode() if sound else ())])
