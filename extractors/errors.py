"""Errors that the user can put right. Their text is the whole message."""

from pathlib import Path


class ExtractionError(Exception):
    pass


class VideoError(ExtractionError):
    """One video cannot be used; the others are not affected."""

    def __init__(self, path: Path | str, cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"
