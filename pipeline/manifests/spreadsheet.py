"""Reading a table as spreadsheets save it and as people type it. Every cell stays text."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path

from bs4.dammit import UnicodeDammit

from pipeline.errors import UserError
from pipeline.manifests.dataset import Problems

DELIMITERS = ",;\t|"
TITLE_ROWS = 50
MAX_BYTES = 256 << 20
ALIASES = {"label": "labels", "labels": "label", "tags": "labels", "tag": "labels"}
Row = tuple[str, dict[str, str]]  # where it is, and its cells by column


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path}: it is past the limit of {MAX_BYTES >> 20} MB for a text file")
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if "\0" in text:
        raise UserError(f"{path}: it is not a text file; save it as CSV (UTF-8)")
    return text


def clean(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).replace("\xa0", " ").strip(" \t\r\n\u200b\ufeff\x1a")


def read_table(path: Path, required: Sequence[str], optional: Sequence[str], problems: Problems) -> list[Row]:
    text, known = read_text(path), [*required, *optional]
    nearest_line, absent = 1, list(required)
    for delimiter in DELIMITERS:
        records = _records(path, text, delimiter)
        for line, cells in islice(records, TITLE_ROWS):
            header = [_column(cell, known) for cell in cells]
            lacking = [name for name in required if name not in header]
            if len(lacking) < len(absent):
                nearest_line, absent = line, lacking
            if not lacking:
                if repeated := [name for name in known if header.count(name) > 1]:
                    raise UserError(f"{path}:{line}: the column {repeated[0]!r} is there twice; remove one")
                return list(_rows(path, records, header, known, problems))
    if len(absent) < len(required):
        raise UserError(
            f"{path}:{nearest_line}: the header lacks {', '.join(absent)}; the table needs {', '.join(required)}"
        )
    first = next((line for line in text.splitlines() if line.strip()), "")
    found = f"its first line is {first[:80]!r}" if first else "it is empty"
    raise UserError(f"{path}:1: no row names the columns {', '.join(required)} ({found}); add that header")


def _column(cell: str, known: Collection[str]) -> str:
    name = re.sub(r"\s*\((s|sec|seconds)\)$", "", cell.casefold())
    return name if name in known else ALIASES.get(name, name)


def _records(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader, line = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True), 1
    try:
        for cells in reader:
            yield line, [clean(cell) for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{path}:{line}: {error}; look for a quotation mark that is not closed") from error


def _rows(
    path: Path, records: Iterator[tuple[int, list[str]]], header: list[str], known: list[str], problems: Problems
) -> Iterator[Row]:
    width = max(index for index, name in enumerate(header) if name) + 1
    for line, cells in records:
        where = f"{path}:{line}"
        row = dict.fromkeys(known, "") | {
            name: cell for name, cell in zip(header, cells, strict=False) if name in known
        }
        if not any(row.values()) or (cells[0].startswith("#") and not any(cells[1:])):
            continue
        if [_column(cell, known) for cell in cells[:width]] == header[:width]:
            continue
        if any(cells[width:]):
            problems.add(
                where, "the row has more cells than the header", "put quotes around a cell that holds the separator"
            )
        elif any("\n" in cell for cell in row.values()):
            problems.add(where, "a cell runs over several lines", "close its quotation mark, or remove the line break")
        else:
            yield where, row


class Clock:
    """Reads a table's times: `62.5`, `62,5`, `1:02.5` or `0:01:02.5`."""

    GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")

    def __init__(self, cells: Collection[str]) -> None:
        # 1,234 may be a decimal or a thousand. The table's other cells tell which mark is its decimal one.
        plain = [cell for cell in cells if not self.GROUPED.fullmatch(cell)]
        self.marks = {match[1] for cell in plain if (match := re.search(r"([.,])\d+$", cell))} or {"."}

    def seconds(self, cell: str) -> float:
        grouped = self.GROUPED.fullmatch(cell)
        if grouped and self.marks != {grouped[1]}:
            raise ValueError(f"{cell!r} may be a decimal or a thousand")
        if re.fullmatch(r"\d{1,3}([., '\u202f])\d{3}(\1\d{3})*(?!\1)[.,]\d+", cell):
            cell = re.sub(r"\D(?=.*\D)", "", cell)
        match = re.fullmatch(r"\+?(?:(?:(\d+):)?(\d+):)?(\d+[.,]?\d*(?:[eE][+-]?\d{1,2})?|[.,]\d+) ?s?", cell)
        if not match:
            raise ValueError(f"{cell!r} is not a time" if cell else "a time is missing")
        hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in match.groups())
        if (match[2] and seconds >= 60) or (match[1] and minutes >= 60):
            raise ValueError(f"{cell!r} is not a time")
        return round(3600 * hours + 60 * minutes + seconds, 9)
