"""File names for what is exported per video."""

import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from extractors.files import short_key
from pipeline.errors import UserError
from pipeline.manifests.finder import Finder, stem


def safe_name(text: str) -> str:
    return re.sub(r'[\x00-\x1f/\\:*?"<>|]|^\.', "_", text).encode()[:100].decode(errors="ignore")


def file_stems(videos: Collection[str]) -> dict[str, str]:
    """Each video's own stem, so that players pair the files; with a hash where two would clash."""
    stems = {video: safe_name(stem(video)) for video in videos}
    counts = Counter(name.casefold() for name in stems.values())
    return {
        video: name if counts[name.casefold()] == 1 else f"{name}-{short_key(video)[:6]}"
        for video, name in stems.items()
    }


def video_file(video: str, finder: Finder) -> Path:
    found = finder.videos(video)
    if len(found) != 1:
        raise UserError(
            f"{video}: {len(found)} videos under {finder.root} fit this name; name their folder with --videos"
        )
    return found[0]
