"""The files of a run that other programs read: detections, class probabilities and metrics."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import orjson

from extractors.files import write_whole
from pipeline.errors import UserError
from pipeline.manifests.activitynet import read_json
from pipeline.manifests.spreadsheet import read_text
from wtalc.segments import Segments

FORMAT_VERSION = 1
Ranked = Mapping[str, Iterable[tuple[str, float, float, float]]]  # video -> label, start, end, score


def write_json(path: Path, value: Any, indent: bool = False) -> None:
    write_whole(path, orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_INDENT_2 * indent))


def load_json(path: Path) -> Any:
    """For files that wtalc wrote itself."""
    return orjson.loads(path.read_bytes())


def write_detections(path: Path, videos: Ranked) -> None:
    """In ActivityNet's result format."""
    results = {
        video: [{"label": label, "score": score, "segment": [start, end]} for label, start, end, score in found]
        for video, found in videos.items()
    }
    external = {"used": True, "details": "Features from a pretrained network."}
    write_json(path, {"version": f"wtalc {FORMAT_VERSION}", "external_data": external, "results": results})


def read_detections(path: Path) -> Segments:
    """ActivityNet's JSON, or Thumos14's lines of `video start end class score`."""
    with path.open("rb") as file:
        is_json = path.suffix.lower() == ".json" or file.read(64).lstrip().startswith(b"{")
    return Segments.of(_json_rows(path) if is_json else _text_rows(path))


def _json_rows(path: Path) -> list[tuple[Any, ...]]:
    document, rows = read_json(path), []
    if not isinstance(document, dict) or not isinstance(document.get("results"), dict):
        raise UserError(f'{path}: it has no "results" of videos, as ActivityNet\'s result format does')
    for video, found in document["results"].items():
        each = found
        try:
            for each in found:
                start, end = each["segment"]
                rows.append((video, str(each["label"]), float(start), float(end), float(each["score"])))
        except (KeyError, TypeError, ValueError) as error:
            needs = "a label, a finite score and a segment [start, end]"
            raise UserError(f"{path}: a detection in {video} lacks {needs}: {str(each)[:120]}") from error
    return rows


def _text_rows(path: Path) -> list[tuple[Any, ...]]:
    rows = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        try:
            if line.strip():
                video, start, end, label, score = line.strip().rsplit(maxsplit=4)
                rows.append((video, label, float(start), float(end), float(score)))
                if not all(map(math.isfinite, rows[-1][2:])):
                    raise ValueError
        except ValueError as error:
            layout = "`video start end class score`, with finite numbers"
            raise UserError(f"{path}:{number}: {line[:80]!r} is not {layout}") from error
    return rows
