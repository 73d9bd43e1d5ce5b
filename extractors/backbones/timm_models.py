"""An image network from timm, run on each step of a clip."""

from typing import Self

import timm
import torch
from timm.data.config import resolve_model_data_config
from torch import nn
from torch.nn import functional

from extractors.checkpoints import State, fill
from extractors.errors import ExtractionError


class PerFrame(nn.Module):
    """[clip, channel, time, H, W] -> [clip, width], the mean over steps. A step is a frame or `stacked` flow fields."""

    mean: torch.Tensor
    scale: torch.Tensor

    def __init__(self, image_model: nn.Module, stacked: int) -> None:
        super().__init__()
        self.image_model, self.stacked = image_model, stacked
        facts = resolve_model_data_config(image_model)
        self.register_buffer("mean", torch.tensor(facts["mean"]).view(-1, 1, 1), persistent=False)
        self.register_buffer("scale", 1 / torch.tensor(facts["std"]).view(-1, 1, 1), persistent=False)
        self.fixed_size = facts["input_size"][1:] if image_model.pretrained_cfg.get("fixed_input_size") else None  # type: ignore[operator, union-attr]

    @classmethod
    def from_checkpoint(cls, model: str, stacked: int, state: State) -> Self:
        try:
            network = timm.create_model(model, num_classes=0, in_chans=2 * stacked or 3)
        except RuntimeError as error:
            raise ExtractionError(f"timm has no model {model!r}; `timm.list_pretrained()` lists them.") from error
        first = network.pretrained_cfg["first_conv"]  # type: ignore[index]
        for name in (f"{conv}.weight" for conv in ([first] if isinstance(first, str) else first)):
            if stacked and name in state and state[name].shape[1] == 3:  # not yet tuned: spread colour over the fields
                state[name] = state[name].sum(dim=1, keepdim=True).repeat(1, 2 * stacked, 1, 1) / (2 * stacked)
        return cls(fill(network, state), stacked).eval()

    def forward(self, clips: torch.Tensor) -> torch.Tensor:
        if self.stacked:
            steps = clips.unfold(2, self.stacked, 1).permute(0, 2, 3, 4, 5, 1).flatten(4)
            images = steps.flatten(0, 1).permute(0, 3, 1, 2)
        else:
            images = (clips.transpose(1, 2).flatten(0, 1) - self.mean) * self.scale
        if self.fixed_size:
            images = functional.interpolate(images, self.fixed_size, mode="bilinear")
        features: torch.Tensor = self.image_model(images)
        return features.float().unflatten(0, (clips.shape[0], -1)).mean(dim=1)
