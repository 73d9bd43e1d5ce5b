"""A data set as every annotation format gives it, and the problems found on the way."""

from dataclasses import dataclass, field
from typing import Literal

from pipeline.errors import UserError

Split = Literal["train", "test", "predict"]
Segment = tuple[str, str, float, float]  # video, label, start, end
BACKGROUND = "background"
MOST_SHOWN = 200


@dataclass(slots=True)
class Entry:
    name: str  # the video as the annotations, and so the results, call it
    split: Split
    labels: list[str] | None  # empty for a background video; None if nobody tagged it
    where: str  # file and line, for messages
    duration: float | None = None  # as the annotations give it
    timed: bool = True  # whether its detections are scored
    # Filled in by the check:
    path: str = ""
    content_id: str = ""
    seconds: float = 0.0


@dataclass
class Dataset:
    entries: list[Entry]
    segments: list[Segment] = field(default_factory=list)
    ambiguous: list[Segment] = field(default_factory=list)
    class_ids: dict[str, str] = field(default_factory=dict)  # a benchmark's own numbers for its classes
    name: str = ""
    notes: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # video -> why

    def split(self, *splits: Split) -> list[Entry]:
        return [entry for entry in self.entries if entry.split in splits]

    @property
    def searched(self) -> list[Entry]:
        """The videos that get detections. With no others, those are the training videos themselves."""
        return self.split("test", "predict") or self.entries

    def tagged_for_training(self) -> list[tuple[Entry, list[int]]]:
        """With their classes' numbers. By content, so that renaming or reordering videos gives the same model."""
        numbers = {label: number for number, label in enumerate(self.classes)}
        entries = sorted(self.split("train"), key=lambda entry: (entry.content_id, entry.labels))
        return [(entry, [numbers[label] for label in entry.labels or ()]) for entry in entries]

    @property
    def classes(self) -> list[str]:
        return sorted({label for entry in self.split("train") for label in entry.labels or ()})


class Problems(list[str]):
    def add(self, where: object, what: str, remedy: str) -> None:
        self.append(f"{where}: {what}; {remedy}")

    def raise_if_any(self, advice: str = "") -> None:
        if self:
            lines = [f"{len(self)} problem{'s' * (len(self) > 1)} in the data set:", *self[:MOST_SHOWN]]
            if len(self) > MOST_SHOWN:
                lines.append(f"... and {len(self) - MOST_SHOWN} more")
            raise UserError("\n  ".join(lines) + (advice and f"\n{advice}"))


def some(names: list[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
