"""Training one model."""

from statistics import median_low

import torch

from extractors.files import write_whole
from extractors.recipe import Recipe
from extractors.shards import ShardRows
from pipeline.errors import UserError
from pipeline.jobs.job import Job
from pipeline.jobs.resumable import run_resumably
from pipeline.results import write_json
from wtalc.batches import TrainingVideo
from wtalc.model import Model
from wtalc.model_card import ModelCard
from wtalc.settings import DecodeSettings, TrainSettings
from wtalc.training import weak_trainer


def training_set(job: Job) -> tuple[list[TrainingVideo], ModelCard]:
    tagged = job.dataset.tagged_for_training()
    shards = [ShardRows(job.shard(entry)) for entry, _ in tagged]
    if len({rows.shape[1] for rows in shards}) > 1:
        raise UserError("The training videos' features differ in width.")
    videos = [
        TrainingVideo(rows, tags, rows.timing.stride_seconds) for (_, tags), rows in zip(tagged, shards, strict=True)
    ]
    return videos, ModelCard(
        classes=job.dataset.classes,
        background=any(not video.classes for video in videos),
        stream_widths=list(shards[0].widths.values()),
        settings=job.settings.part(TrainSettings),
        seed=job.seed,
        median_rows=median_low(rows.shape[0] for rows in shards),
        recipe=job.recipe.model_dump(),
        decoding=job.settings.part(DecodeSettings),
    )


def train(job: Job, threads: int) -> None:
    torch.set_num_threads(threads)
    videos, card = training_set(job)
    trainer = weak_trainer(videos, card, *job.settings.torch_target(), cache_bytes=job.settings.cache_gb * 2**30)
    checkpoint, curves = job.folder / f"checkpoint-{job.key}.safetensors", job.folder / "tensorboard"
    seconds = run_resumably(trainer, f"Training {job.folder}", checkpoint, curves, job.settings.checkpoint_seconds)
    tuned = job.store.tuned_weights(job.recipe) if isinstance(job.recipe, Recipe) else {}
    attachments = {stream: path.read_bytes() for stream, path in tuned.items()}
    model = Model(card, trainer.network, attachments).calibrated(videos)
    write_json(job.folder / "training.json", {"seconds_per_step": seconds, "curves": trainer.curves})
    write_whole(job.folder / "model.safetensors", model.to_bytes())
    for stale in job.folder.glob("checkpoint-*.safetensors"):
        stale.unlink()
