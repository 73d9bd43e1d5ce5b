"""Running a trainer so that a kill loses little: checkpoints, progress and TensorBoard's curves."""

import contextlib
import shutil
import time
from pathlib import Path
from typing import Any

import torch
from torch.utils.tensorboard import SummaryWriter

from extractors.files import write_whole
from pipeline.errors import say
from pipeline.progress import progress_bar
from wtalc.training import Trainer


def run_resumably(trainer: Trainer[Any], title: str, checkpoint: Path, curves: Path, save_seconds: float) -> float:
    """Returns the seconds that a step took."""
    torch.set_flush_denormal(True)  # decayed weights become denormal, and some CPUs crawl on those
    if checkpoint.exists():
        trainer.resume(checkpoint)
        say(f"{title}: resuming from step {trainer.step}")
    shutil.rmtree(curves, ignore_errors=True)
    began, first_step = time.monotonic(), trainer.step
    saved = began
    bar = progress_bar(title, trainer.steps, initial=trainer.step, unit=" steps")
    with bar, contextlib.closing(SummaryWriter(curves)) as board:

        def plot(point: dict[str, float]) -> None:
            for name in point.keys() - {"step"}:
                board.add_scalar(f"loss/{name}", point[name], point["step"])

        for point in trainer.curves:
            plot(point)
        for point in trainer.run():
            plot(point)
            bar.set_postfix(loss=f"{point['total']:.3f}", refresh=False)
            bar.update(trainer.step - bar.n)
            if time.monotonic() - saved >= save_seconds:
                write_whole(checkpoint, trainer.checkpoint())
                saved = time.monotonic()
    return (time.monotonic() - began) / max(trainer.step - first_step, 1)
