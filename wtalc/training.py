"""The training loop. Every step draws from the seed and its own number, so a resumed run equals an unbroken one."""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import orjson
import safetensors.torch
import torch
from safetensors import safe_open

from wtalc.batches import Batch, Sampler, TrainingVideo
from wtalc.errors import InputError
from wtalc.learner import Learner
from wtalc.methods import METHODS, Method
from wtalc.model_card import ModelCard

CURVE_POINTS = 200
MOST_STEPS_PER_POINT = 100
CPU = torch.device("cpu")


class Trainer[Network: Learner]:
    def __init__(
        self,
        build: Callable[[], Network],
        draw: Callable[[np.random.Generator], Batch],
        steps: int,
        seed: int,
        device: torch.device,
        dtype: torch.dtype,
    ) -> None:
        self.draw, self.steps, self.seed, self.device, self.dtype = draw, steps, seed, device, dtype
        self.step = 0
        self.curves: list[dict[str, float]] = []
        self._seed()
        self.network = build().to(device)
        self.optimizer = self.network.optimizer()

    def run(self) -> Iterator[dict[str, float]]:
        """Train to the end. Yields the step and the mean losses at each point of the curves, where it may be saved."""
        interval = min(max(self.steps // CURVE_POINTS, 1), MOST_STEPS_PER_POINT)
        while self.step < self.steps:
            losses = [self.take_step() for _ in range(min(interval, self.steps - self.step))]
            point = {name: torch.stack([step[name] for step in losses]).mean().item() for name in losses[0]}
            if not math.isfinite(point["total"]):
                raise InputError(f"Training diverged by step {self.step}; lower the learning rate.")
            self.curves.append({"step": self.step} | point)
            yield self.curves[-1]
        self.network.eval()

    def take_step(self) -> dict[str, torch.Tensor]:
        self.step += 1
        batch, progress = self.draw(self._seed()), (self.step - 0.5) / self.steps
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16):
            losses = self.network.train().loss(batch, progress)
        self.optimizer.zero_grad()
        losses["total"].backward()
        for group in self.optimizer.param_groups:
            group["lr"] = self.network.rate(progress) * group.get("boost", 1)
        self.optimizer.step()
        return {name: loss.detach() for name, loss in losses.items()}

    def checkpoint(self) -> bytes:
        tensors = {f"network/{name}": value for name, value in self.network.state_dict().items()}
        for index, state in self.optimizer.state_dict()["state"].items():
            tensors |= {f"{index}/{name}": value for name, value in state.items()}
        packed = {name: value.contiguous() for name, value in tensors.items()}
        return safetensors.torch.save(packed, {"curves": orjson.dumps(self.curves).decode()})

    def resume(self, checkpoint: Path) -> None:
        groups: dict[str, dict[str, torch.Tensor]] = {}
        with safe_open(checkpoint, "pt") as file:
            for key in file.keys():  # noqa: SIM118 (not a dict)
                group, name = key.split("/")
                groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
            self.curves = orjson.loads(file.metadata()["curves"])
        self.network.load_state_dict(groups.pop("network"))
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": {int(i): groups[i] for i in groups}})
        self.step = int(self.curves[-1]["step"])

    def _seed(self) -> np.random.Generator:
        random = np.random.default_rng([self.seed, self.step])
        seed = int(random.integers(2**62))
        torch.default_generator.manual_seed(seed)
        if self.device.type == "cuda":
            torch.cuda.manual_seed(seed)
        return random


def weak_trainer(
    videos: Sequence[TrainingVideo],
    card: ModelCard,
    device: torch.device = CPU,
    dtype: torch.dtype = torch.float32,
    cache_bytes: float = math.inf,
) -> Trainer[Method]:
    dtype = torch.float32 if dtype == torch.float16 else dtype  # float16 gradients would underflow
    sampler = Sampler(videos, len(card.classes), card.settings, device, dtype, cache_bytes)

    def build() -> Method:
        network = METHODS[card.settings.method](card)
        network.prepare(videos)
        return network

    return Trainer(build, sampler.batch, card.settings.steps_for(len(videos)), card.seed, device, dtype)
