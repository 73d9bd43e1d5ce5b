"""Filling the one template that every page uses."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import jinja2

from extractors.files import write_whole
from wtalc.findings import CONFIDENT


@dataclass(frozen=True)
class Table:
    title: str
    rows: Sequence[Sequence[object]]  # the first is the header
    note: str = ""
    folded: bool = False
    numeric: bool = True


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    series: dict[str, list[tuple[float, float, float]]]  # x, y, and the spread of y
    logarithmic: bool = False


@dataclass
class Page:
    title: str
    subtitle: str
    headlines: list[tuple[str, str, str]] = field(default_factory=list)  # figure, name, remark
    notes: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    videos: list[dict[str, Any]] = field(default_factory=list)
    threshold: float = CONFIDENT

    def write(self, path: Path) -> None:
        environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "template"), autoescape=True)
        charts = [asdict(chart) | {"series": list(chart.series.items())} for chart in self.charts]
        data = {"charts": charts, "classes": self.classes, "videos": self.videos}
        write_whole(path, environment.get_template("page.html").render(page=self, data=data).encode(errors="replace"))
