"""Fine-tuning UntrimmedNet's streams on the training videos' tags, with the top-k MIL loss."""

import contextlib
import math
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from filelock import FileLock
from torch import nn

from extractors.backbones import find_backbone
from extractors.errors import VideoError
from extractors.files import write_whole
from extractors.networks import build_network, mirror, network_input
from extractors.recipe import Recipe
from extractors.snippets import flow_snippets, keep_frames, rgb_snippets
from extractors.store import Video
from extractors.video.decoder import DecoderPool
from pipeline.jobs.features import refuse_bad_videos
from pipeline.jobs.job import Job
from pipeline.jobs.resumable import run_resumably
from wtalc import losses
from wtalc.batches import Batch, to_device
from wtalc.learner import Learner, rise_and_fall
from wtalc.training import Trainer

VIDEOS, SNIPPETS, POOL_RATIO = 6, 8, 3  # a batch's videos, each one's snippets, and the share of those that is pooled
DROPOUT, HEAD_BOOST = 0.5, 10


class Classifier(Learner):
    def __init__(self, backbone: Any, classes: int, background: bool, learning_rate: float) -> None:
        super().__init__()
        self.backbone, self.background, self.learning_rate = backbone.requires_grad_(), background, learning_rate
        self.head = nn.Linear(backbone.image_model.head_hidden_size, classes)

    def loss(self, batch: Batch, progress: float) -> dict[str, torch.Tensor]:
        activations = self.head(nn.functional.dropout(self.backbone(batch.features), DROPOUT)).float()
        scores = losses.video_scores(activations, batch, POOL_RATIO)
        return {"total": losses.mil_loss(scores, batch.tags, self.background)}

    def optimizer(self) -> torch.optim.Optimizer:
        groups = [{"params": self.backbone.parameters()}, {"params": self.head.parameters(), "boost": HEAD_BOOST}]
        return torch.optim.AdamW(groups, fused=True)

    def rate(self, progress: float) -> float:
        return self.learning_rate * rise_and_fall(progress)


def augment(snippet: torch.Tensor, size: int, random: np.random.Generator) -> torch.Tensor:
    top, left = (random.integers(side - size + 1) for side in snippet.shape[1:3])
    cut = snippet[:, top : top + size, left : left + size]
    return mirror(cut) if random.random() < 0.5 else cut


def tune(job: Job, threads: int) -> None:
    recipe = job.recipe
    assert isinstance(recipe, Recipe)
    torch.set_num_threads(threads)
    folder, tuned = job.store.root / recipe.key, job.store.tuned_weights(recipe)
    work = folder / "tuning"
    with FileLock(job.store.root / ".locks" / f"{recipe.key}-tuning"):
        if all(path.exists() for path in tuned.values()):
            return
        for shard in folder.glob("??/*"):  # of weights that were deleted, which tuning may not repeat to the bit
            shard.unlink()
        refuse_bad_videos(job, _keep_frames(job, recipe, work, threads) if "rgb" in tuned else {})
        for stream, path in tuned.items():
            if not path.exists():
                write_whole(path, _tune_stream(job, recipe, stream, work, threads))
        shutil.rmtree(work, ignore_errors=True)


def _keep_frames(job: Job, recipe: Recipe, work: Path, threads: int) -> dict[str, str]:
    causes: dict[str, str] = {}

    def keep(video: Video) -> None:
        try:
            keep_frames(video, recipe, work / f"{video.id}.zip", decoders)
        except VideoError as error:
            causes[video.id] = str(error)

    with contextlib.closing(DecoderPool()) as decoders, ThreadPoolExecutor(threads) as pool:
        list(pool.map(keep, job.videos))
    return causes


def _tune_stream(job: Job, recipe: Recipe, stream: str, work: Path, threads: int) -> bytes:
    settings, tagged, (device, dtype) = job.settings, job.dataset.tagged_for_training(), job.settings.torch_target()
    tags = np.array([np.isin(np.arange(len(job.dataset.classes)), classes) for _, classes in tagged])
    flow, spec = recipe.flow_recipe, find_backbone(recipe.features).streams[stream]
    read: Callable[[str, np.random.Generator], list[torch.Tensor]] = {
        "rgb": lambda video, random: rgb_snippets(work / f"{video}.zip", SNIPPETS, random),
        "flow": lambda video, random: flow_snippets(job.store.path(flow or recipe, video), SNIPPETS, random),
    }[stream]

    def snippets(video: int, random: np.random.Generator) -> list[torch.Tensor]:
        return [augment(each, recipe.crop_size, random) for each in read(tagged[video][0].content_id, random)]

    def draw(random: np.random.Generator) -> Batch:
        chosen = random.choice(len(tagged), min(VIDEOS, len(tagged)), replace=False)
        clips = torch.stack([clip for own in pool.map(snippets, chosen, random.spawn(len(chosen))) for clip in own])
        return Batch(network_input(to_device(clips, device), spec), [SNIPPETS] * len(chosen), tags[chosen])

    def build() -> Classifier:
        backbone = build_network(recipe.features, stream, settings.weights_file(recipe.features, stream))
        return Classifier(backbone, tags.shape[1], not tags.any(axis=1).all(), settings.tune_learning_rate)

    trainer = Trainer(build, draw, math.ceil(settings.tune_passes * len(tagged) / VIDEOS), 0, device, dtype)
    curves = job.store.root / recipe.key / "tensorboard" / stream
    with ThreadPoolExecutor(threads) as pool:
        run_resumably(
            trainer, f"Fine-tuning {stream}", work / f"{stream}.safetensors", curves, settings.checkpoint_seconds
        )
    state = trainer.network.backbone.image_model.state_dict()
    # Each model carries these, so the large tensors are halved.
    return safetensors.torch.save({k: (v.half() if v.ndim > 1 else v).contiguous() for k, v in state.items()})
