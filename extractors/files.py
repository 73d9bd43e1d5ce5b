"""Writing a file whole or not at all, and remembering what was learnt from reading one."""

import contextlib
import hashlib
import os
import secrets
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self

import orjson

SETTLED_NS = 100_000_000  # a file changed more recently than this could change again under the same time stamp
LONG_AGO = 1_000_000_000


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary name beside `path` that becomes `path` if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        yield temporary
        with temporary.open("rb") as written:
            os.fsync(written)
        temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        temporary.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes, backdated: bool = False) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)
        if backdated:
            os.utime(temporary, (LONG_AGO, LONG_AGO))


def content_id(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def short_key(value: Any) -> str:
    """A name for any JSON value."""
    return hashlib.sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]


class FileMemo:
    """Facts about files, kept until a file's name, size, times or inode change. Losing it costs only time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.facts = self._read()
        self.learnt: dict[str, Any] = {}

    def _read(self) -> dict[str, Any]:
        try:
            return dict(orjson.loads(self.path.read_bytes()))
        except OSError, ValueError, TypeError:
            return {}

    def recall(self, path: Path, learn: Callable[[Path], Any] | None = None) -> Any:
        """What `learn` said of this file, or None if it is new and there is no `learn`."""
        stat = path.stat()
        key = f"{path.name!a}:{stat.st_ino}:{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"
        if key in self.facts or learn is None:
            return self.facts.get(key)
        settled = time.time_ns() - stat.st_ctime_ns > SETTLED_NS
        fact = learn(path)
        if settled:
            self.facts[key] = self.learnt[key] = fact
        return fact

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.learnt:
            with contextlib.suppress(OSError):
                write_whole(self.path, orjson.dumps(self._read() | self.learnt))
