"""A training step on Thumos14's real lengths, beside a padded float32 batch with a loop over videos."""

import math
from itertools import combinations

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from benchmarks.measure import Inputs, Rows, seconds
from benchmarks.simulate import ROW_SECONDS, simulated_features
from extractors.hardware import HardwareSettings, available_cores
from pipeline.manifests.dataset import Problems
from pipeline.manifests.manifest import open_manifest
from pipeline.manifests.published import load_array
from wtalc.batches import Batch, Sampler, TrainingVideo
from wtalc.decoding import Timeline, decode
from wtalc.evaluation import detection_ap
from wtalc.methods.paper import Wtalc
from wtalc.model import Model
from wtalc.model_card import ModelCard
from wtalc.segments import Segments
from wtalc.settings import DecodeSettings, TrainSettings
from wtalc.training import CPU, Trainer, weak_trainer

STEPS = 200


class Padded(Wtalc):
    """The same equations, laid out as the authors' code lays them out."""

    def loss(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        settings, mil, parts = self.settings, [], []
        embedded = functional.dropout(self.hidden(batch.by_video(batch.features, 0)).relu(), settings.dropout)
        for rows, logits, length, tags in zip(
            embedded, self.classifier(embedded), batch.host_lengths, batch.tags, strict=True
        ):
            scores = logits[:length].topk(max(length // settings.pool_ratio, 1), dim=0).values.mean(dim=0)
            mil.append(-(tags / tags.sum() * scores.log_softmax(dim=0)).sum())
            weights = logits[:length].softmax(dim=0).T
            parts.append((weights @ rows[:length], (1 - weights) / (length - 1) @ rows[:length]))
        casl = []
        for label, tagged in enumerate(batch.host_tags.T):
            hinges = []
            for m, n in combinations(np.flatnonzero(tagged), 2):
                high_m, low_m, high_n, low_n = (part[label] for part in (*parts[m], *parts[n]))
                near = torch.cosine_similarity(high_m, high_n, 0) - settings.margin
                hinges += [
                    (torch.cosine_similarity(a, b, 0) - near).relu() for a, b in ((high_m, low_n), (low_m, high_n))
                ]
            casl += [torch.stack(hinges).mean()] if hinges else []
        return {
            "total": settings.mil_weight * torch.stack(mil).mean()
            + (1 - settings.mil_weight) * torch.stack(casl).mean()
        }

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), weight_decay=2 * self.settings.weight_penalty)


def measure(inputs: Inputs) -> Rows:
    torch.set_num_threads(available_cores())
    manifest = open_manifest({"dataset": "thumos14", "data": inputs["thumos"]})
    dataset, (names, lengths) = (
        manifest.read(Problems()),
        (load_array(manifest.finder.one(f"{n}.npy")) for n in ("videoname", "duration")),
    )
    durations = dict(zip(names.astype(str).tolist(), lengths.ravel().tolist(), strict=True))
    features = dict(simulated_features(dataset, durations, width=1024))
    videos = [
        TrainingVideo(features[entry.name], tags, ROW_SECONDS) for entry, tags in dataset.tagged_for_training() if tags
    ]
    settings = TrainSettings(steps=STEPS, crop_seconds=480)  # the authors' crop
    card = ModelCard(classes=dataset.classes, background=False, stream_widths=[1024, 1024], settings=settings, seed=0)
    sampler = Sampler(videos, len(card.classes), settings, CPU, torch.float32, math.inf)
    trainers: dict[str, Trainer[Wtalc]] = {
        "Padded, float32": Trainer(lambda: Padded(card), sampler.batch, STEPS, 0, CPU, torch.float32)
    }
    for device, dtype in dict.fromkeys([(CPU, torch.float32), HardwareSettings().torch_target()]):
        trainers[f"Ours, {device.type}, {str(dtype).removeprefix('torch.')}"] = weak_trainer(
            videos, card, device, dtype
        )  # type: ignore[assignment]
    tested = [entry.name for entry in dataset.split("test")]
    truth, slowest = Segments.of(segment for segment in dataset.segments if segment[0] in tested), 0.0
    yield ["Training on simulated features", "ms a step", "Speed", f"mAP after {STEPS} steps, activitynet protocol"]
    for name, trainer in trainers.items():
        taken, found = seconds(lambda: list(trainer.run())) / STEPS, []  # noqa: B023
        for video in tested:
            prediction = Model(card, trainer.network).predict(features[video])
            decoded = decode(prediction, Timeline(ROW_SECONDS, ROW_SECONDS, durations[video]), DecodeSettings())
            found += [(video, card.classes[label], *rest) for label, *rest in decoded]
        slowest, average = slowest or taken, np.mean(list(detection_ap(Segments.of(found), truth).values()))
        yield [name, f"{1000 * taken:.0f}", f"{slowest / taken:.1f}x", f"{average:.1f}"]
