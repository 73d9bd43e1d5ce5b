"""Lines for Thumos14's official kit."""

import re
from pathlib import Path

from extractors.files import write_whole
from pipeline.exports.naming import file_stems
from pipeline.manifests.finder import Finder
from pipeline.manifests.thumos14 import read_class_ids
from pipeline.results import Ranked
from wtalc.decoding import without_overlaps


def export(videos: Ranked, out: Path, finder: Finder) -> None:
    """The kit lets a weak near-copy take a match, so overlaps go. Ids come from `detclasslist.txt`, if any."""
    labels, stems = sorted({label for found in videos.values() for label, *_ in found}), file_stems(videos)
    ids = {label: number for number, label in read_class_ids(finder).items()}
    if not ids.keys() >= set(labels):
        ids = {label: str(number) for number, label in enumerate(labels, 1)}
    lines = [
        f"{_word(stems[video])} {start} {end} {ids[label]} {score}\n"
        for video, found in videos.items()
        for label, start, end, score in without_overlaps(found)
    ]
    write_whole(out / "thumos.txt", "".join(lines).encode())
    write_whole(
        out / "thumos_classes.txt", "".join(f"{number} {_word(label)}\n" for label, number in ids.items()).encode()
    )


def _word(text: str) -> str:
    return re.sub(r"\s", "_", text)
