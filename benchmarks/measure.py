"""What the sections share: their inputs, and ways to time things."""

import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

Rows = Iterator[list[str]]  # a table, header first
WTALC = [str(Path(sys.executable).with_name("wtalc"))]


class MissingInputError(Exception):
    pass


@dataclass(frozen=True)
class Inputs:
    work: Path
    given: dict[str, Path | None]

    def __getitem__(self, name: str) -> Path:
        path = self.given[name]
        if path is None:
            raise MissingInputError(f"it needs --{name}")
        return path.resolve()

    @property
    def weights(self) -> dict[str, Any]:
        return {name: self[name] for name in ("weights_rgb", "weights_flow") if self.given[name]}

    @property
    def weight_flags(self) -> list[str]:
        return [f"--{name.replace('_', '-')}={path}" for name, path in self.weights.items()]


def seconds(call: Callable[[], object], repeats: int = 1, warm_up: bool = False) -> float:
    """The median."""
    times = []
    for _ in range(repeats + warm_up):
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return statistics.median(times[warm_up:])


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int  # resident memory of the process and its children together
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.{2 if self.seconds < 10 else 1}f} s, {self.peak_bytes / 1e9:.2f} GB"


def cost(command: Sequence[object], folder: Path | None = None) -> Cost:
    with tempfile.TemporaryFile("w+") as log:
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), cwd=folder, stdout=log, stderr=log)
        while True:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
            with contextlib.suppress(psutil.TimeoutExpired):
                status = process.wait(min(0.01 + (time.perf_counter() - began) / 50, 0.2))
                break
        elapsed = time.perf_counter() - began
        log.seek(0)
        if status:
            sys.exit(f"{subprocess.list2cmdline(list(map(str, command)))} failed:\n{log.read()}")
        return Cost(elapsed, peak, log.read())
