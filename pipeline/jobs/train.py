"""Training one model, with checkpoints and curves."""

import contextlib
import shutil
import time

import torch
from torch.utils.tensorboard import SummaryWriter

from extractors.files import write_whole
from extractors.shards import ShardRows
from pipeline.errors import UserError, say
from pipeline.jobs.job import Job
from pipeline.progress import progress_bar
from pipeline.results import write_json
from wtalc.batches import TrainingVideo
from wtalc.model_card import ModelCard
from wtalc.settings import DecodeSettings, TrainSettings
from wtalc.training import Trainer


def prepare(job: Job) -> Trainer:
    entries, numbers = job.dataset.split("train"), {label: n for n, label in enumerate(job.dataset.classes)}
    # By content, so that renaming or reordering videos gives the same model.
    entries.sort(key=lambda entry: (entry.content_id, entry.labels))
    shards = [ShardRows(job.shard(entry)) for entry in entries]
    if len({rows.shape[1] for rows in shards}) > 1:
        raise UserError("The training videos' features differ in width.")
    videos = [
        TrainingVideo(rows, [numbers[label] for label in entry.labels or ()], rows.timing.stride_seconds)
        for entry, rows in zip(entries, shards, strict=True)
    ]
    card = ModelCard(
        classes=list(numbers),
        background=any(not video.classes for video in videos),
        stream_widths=list(shards[0].widths.values()),
        settings=job.settings.part(TrainSettings),
        seed=job.seed,
        recipe=job.recipe.model_dump(),
        decoding=job.settings.part(DecodeSettings),
    )
    return Trainer(videos, card, *job.settings.torch_target(), cache_bytes=job.settings.cache_gb * 2**30)


def train(job: Job, threads: int) -> None:
    torch.set_flush_denormal(True)  # decayed weights become denormal, and some CPUs crawl on those
    torch.set_num_threads(threads)
    trainer, checkpoint = prepare(job), job.folder / f"checkpoint-{job.key}.safetensors"
    if checkpoint.exists():
        trainer.resume(checkpoint)
        say(f"Resuming {job.folder} from step {trainer.step}")
    shutil.rmtree(job.folder / "tensorboard", ignore_errors=True)
    began, first_step = time.monotonic(), trainer.step
    saved = began
    bar = progress_bar(f"Training {job.folder}", trainer.steps, initial=trainer.step, unit=" steps")
    with bar, contextlib.closing(SummaryWriter(job.folder / "tensorboard")) as board:

        def plot(point: dict[str, float]) -> None:
            for name in point.keys() - {"step"}:
                board.add_scalar(f"loss/{name}", point[name], point["step"])

        for point in trainer.curves:
            plot(point)
        for point in trainer.run():
            plot(point)
            bar.set_postfix(loss=f"{point['total']:.3f}", refresh=False)
            bar.update(trainer.step - bar.n)
            if time.monotonic() - saved >= job.settings.checkpoint_seconds:
                write_whole(checkpoint, trainer.checkpoint())
                saved = time.monotonic()
    seconds_per_step = (time.monotonic() - began) / max(trainer.step - first_step, 1)
    write_json(job.folder / "training.json", {"seconds_per_step": seconds_per_step, "curves": trainer.curves})
    write_whole(job.folder / "model.safetensors", trainer.model().to_bytes())
    for stale in job.folder.glob("checkpoint-*.safetensors"):
        stale.unlink()
