"""Progress on stderr: a bar on a terminal, and a plain line now and then in a log."""

import sys
from collections.abc import Iterable
from typing import Any, NoReturn

from tqdm import tqdm

from extractors.store import Video

LOG_INTERVAL_SECONDS = 15
LINE = "{desc}: {n:,} of {total:,}{unit}, {remaining} left{postfix}"
FOOTAGE = "{desc}: {n:,.0f} of {total:,.0f} s of footage, {rate_noinv_fmt}, {remaining} left"


class _Lines:
    def write(self, text: str) -> None:
        if text.strip():
            print(text.strip(), file=sys.stderr, flush=True)

    def flush(self) -> None:
        pass


def progress_bar(title: str, total: float, **options: Any) -> tqdm[NoReturn]:
    """Shows nothing for work that ends quickly."""
    if not sys.stderr.isatty():
        quiet = {"delay": LOG_INTERVAL_SECONDS, "mininterval": LOG_INTERVAL_SECONDS, "maxinterval": 3600}
        options = {"file": _Lines(), "bar_format": LINE} | quiet | options
    options.setdefault("delay", 1)
    return tqdm(desc=title, total=total, miniters=0, **options)


class FootageProgress:
    """Seconds of footage done, speed and time left. Headers lie about length, so the total may grow."""

    def __init__(self, title: str, videos: Iterable[Video]) -> None:
        seconds = sum({video.id: video.seconds for video in videos}.values())
        layout = FOOTAGE + (" |{bar}|" if sys.stderr.isatty() else "")
        self.bar = progress_bar(title, max(seconds, 1e-3), unit=" s", bar_format=layout, smoothing=0.02)

    def __call__(self, seconds: float) -> None:
        with self.bar.get_lock():
            self.bar.total = max(self.bar.total or 0, self.bar.n + seconds)
            self.bar.update(seconds)

    def close(self) -> None:
        self.bar.close()
