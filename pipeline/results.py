"""The files of a run that other programs read: detections, class probabilities, metrics and the index of shards."""

import math
import os
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import orjson

from extractors.files import write_whole
from pipeline.errors import UserError
from pipeline.manifests.activitynet import read_json
from pipeline.manifests.spreadsheet import read_text
from wtalc.segments import Segments

FORMAT_VERSION = 1
INDEX = "shards.json"
Found = tuple[str, float, float, float]  # label, start, end, score
Ranked = Mapping[str, Iterable[Found]]  # by video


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


def read_by_video(path: Path) -> dict[str, list[Found]]:
    """ActivityNet's JSON, or Thumos14's lines of `video start end class score`."""
    text = read_text(path)
    return (
        _from_json(path) if path.suffix.lower() == ".json" or text.lstrip().startswith("{") else _from_lines(path, text)
    )


def read_detections(path: Path) -> Segments:
    return Segments.of((video, *each) for video, found in read_by_video(path).items() for each in found)


def _from_json(path: Path) -> dict[str, list[Found]]:
    document, videos = read_json(path), dict[str, list[Found]]()
    if not isinstance(document, dict) or not isinstance(document.get("results"), dict):
        raise UserError(f'{path}: it has no "results" of videos, as ActivityNet\'s result format does')
    for video, found in document["results"].items():
        each, videos[video] = found, []
        try:
            for each in found:
                start, end = each["segment"]
                videos[video].append((str(each["label"]), float(start), float(end), float(each["score"])))
        except (KeyError, TypeError, ValueError) as error:
            needs = "a label, a finite score and a segment [start, end]"
            raise UserError(f"{path}: a detection in {video} lacks {needs}: {str(each)[:120]}") from error
    return videos


def _from_lines(path: Path, text: str) -> dict[str, list[Found]]:
    videos: dict[str, list[Found]] = {}
    for number, line in enumerate(text.splitlines(), 1):
        try:
            if line.strip():
                video, start, end, label, score = line.strip().rsplit(maxsplit=4)
                found = label, float(start), float(end), float(score)
                if not all(map(math.isfinite, found[1:])):
                    raise ValueError
                videos.setdefault(video, []).append(found)
        except ValueError as error:
            layout = "`video start end class score`, with finite numbers"
            raise UserError(f"{path}:{number}: {line[:80]!r} is not {layout}") from error
    return videos


def readable(path: Path | str) -> str:
    """A file's name as text, even if its bytes are not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")


def write_index(path: Path, shards: Mapping[str, Path]) -> None:
    """Each video's shard, counted from the index's own folder."""
    home = str(path.parent.resolve())
    folder = cache(lambda parent: os.path.relpath(os.path.realpath(parent), home))
    listed = {readable(video): f"{folder(shard.parent)}/{shard.name}" for video, shard in shards.items()}
    write_json(path, {"version": FORMAT_VERSION, "shards": listed}, indent=True)


def read_index(path: Path) -> dict[str, Path]:
    document = read_json(path)
    if not isinstance(document, dict) or not isinstance(document.get("shards"), dict) or not document["shards"]:
        raise UserError(f"{path}: it is not a {INDEX} that lists shards")
    return {video: path.parent / str(shard) for video, shard in document["shards"].items()}
