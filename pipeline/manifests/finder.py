"""Finding files in folders as archives unzip them."""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from extractors.video import SUFFIXES
from pipeline.errors import UserError


def files_under(root: Path) -> Iterator[Path]:
    """In a fixed order, through links, and without hidden files or macOS's shadows."""
    seen = set()
    for folder, folders, names in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        folders[:] = [] if real in seen else sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        if real not in seen:
            seen.add(real)
            yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))


def is_video(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def tidy_name(cell: str) -> str:
    return posixpath.normpath(cell.replace("\\", "/"))


def stem(name: str) -> str:
    """Without folders, and without a video's extension. Other dots belong to the name."""
    base, suffix = posixpath.splitext(posixpath.basename(name))
    return base if suffix.lower() in SUFFIXES else base + suffix


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


class Finder:
    def __init__(self, root: Path, home: Path | None = None) -> None:
        self.root, self.home = root, home or root

    def table(self, path: Path) -> Path:
        """Beside the manifest, or else in the data folder."""
        return self.home / path if (self.home / path).exists() else self.root / path

    @cached_property
    def files(self) -> list[Path]:
        return list(files_under(self.root))

    @cached_property
    def _videos(self) -> dict[str, list[Path]]:
        by_stem = defaultdict(list)
        for path in filter(is_video, self.files):
            by_stem[_folded(path.stem)].append(path)
        return by_stem

    def named(self, pattern: str) -> list[Path]:
        """A path under the root, or else every file whose name fits the pattern."""
        if (self.root / pattern).is_file():
            return [self.root / pattern]
        return [path for path in self.files if path.match(pattern)]

    def one(self, pattern: str) -> Path:
        found = self.named(pattern)
        if not found:
            raise UserError(f"{self.root}: no file named {pattern} is in or under this folder; put it there")
        if len({path.read_bytes() for path in found}) > 1:
            raise UserError(f"{found[0]} and {found[1]} both fit {pattern} but differ; remove one")
        return found[0]

    def videos(self, name: str) -> list[Path]:
        """The file at that path. Failing that, those that Windows would open, or that a bare name or id fits."""
        if (path := self.root / name).exists() and not path.is_dir():
            return [path]
        wanted, found = _folded(name), []
        for path in self._videos.get(_folded(stem(name))) or self._videos.get(_folded(f"v_{name}"), []):
            own = _folded(path.relative_to(self.root).as_posix())
            forms = own, posixpath.splitext(own)[0]
            is_bare = "/" not in name and (stem(name) == name or _folded(path.name) == wanted)
            is_on_a_drive = re.match(r"[a-z]:/|//", wanted) and wanted.endswith(f"/{own}")
            if wanted in forms or is_bare or is_on_a_drive:
                found.append(path)
        return [path for path in found if path.stem.endswith(stem(name))] or found
