"""CSV in which no cell is a formula."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from extractors.files import write_whole
from pipeline.manifests.finder import Finder
from pipeline.results import Ranked


def inert(text: str, guard: str = "'") -> str:
    return guard + text if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r")) else text


def write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """Quoted, so that a semicolon starts no new cell; with a byte-order mark, so that Excel reads UTF-8."""
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    content = text.getvalue()
    write_whole(path, content.encode("ascii" if content.isascii() else "utf-8-sig"))


def write_table(path: Path, videos: Ranked) -> None:
    rows = [(inert(video), inert(label), *numbers) for video, found in videos.items() for label, *numbers in found]
    write_csv(path, [("video", "label", "start", "end", "confidence"), *rows])


def export(videos: Ranked, out: Path, _: Finder) -> None:
    write_table(out / "detections.csv", videos)
