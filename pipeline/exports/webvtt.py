"""A subtitle file for each video. Subtitles may overlap, where chapters may not."""

import html
from pathlib import Path

from extractors.files import write_whole
from pipeline.exports.naming import file_stems
from pipeline.manifests.finder import Finder
from pipeline.results import Ranked


def _stamp(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"


def export(videos: Ranked, out: Path, _: Finder) -> None:
    for video, name in file_stems(videos).items():
        cues = [
            f"{_stamp(start)} --> {_stamp(end)}\n{html.escape(' '.join(label.split()), quote=False)} ({score:.2f})\n"
            for label, start, end, score in sorted(videos[video], key=lambda found: found[1])
        ]
        write_whole(out / f"{name}.vtt", "\n".join(["WEBVTT\n", *cues]).encode())
