"""One stream's frozen network, with the cropping and scaling that it expects."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import nn

from extractors.accelerate import accelerate
from extractors.backbones import find_backbone
from extractors.backbones.spec import Stream
from extractors.batching import Batcher
from extractors.checkpoints import MismatchError, read_checkpoint
from extractors.errors import ExtractionError
from extractors.recipe import Crops, Recipe, WeightsSettings
from extractors.store import Store
from extractors.weights import weights_id


def build_network(features: str, stream: str, path: Path) -> nn.Module:
    try:
        return find_backbone(features).streams[stream].build(read_checkpoint(path))
    except MismatchError as error:
        raise ExtractionError(f"{path}: not the {stream} weights of {features}: {error}") from error


def load_network(recipe: Recipe, stream: str, weights: WeightsSettings, store: Store) -> nn.Module:
    path = store.tuned_weights(recipe).get(stream) or weights.weights_file(recipe.features, stream)
    if not recipe.is_tuned and weights_id(path) != recipe.weights[stream]:
        raise ExtractionError(f"{path}: these are not the {stream} weights that the recipe names")
    return build_network(recipe.features, stream, path)


def mirror(clip: torch.Tensor) -> torch.Tensor:
    flipped = clip.flip(-2)
    if clip.shape[-1] == 2:  # mirrored flow points the other way
        flipped[..., 0] = 255 - flipped[..., 0]
    return flipped


def views(clip: torch.Tensor, crops: Crops, size: int) -> list[torch.Tensor]:
    """Crops of a clip [T, H, W, C]."""
    height, width = clip.shape[1:3]
    rows, columns = (height - height % 16, width - width % 16) if crops == "whole" else (size, size)
    down, right = height - rows, width - columns
    corners = [(0, 0), (0, right), (down, 0), (down, right)] if crops in ("five", "ten") else []
    cut = [clip[:, top : top + rows, left : left + columns] for top, left in [(down // 2, right // 2), *corners]]
    return cut + [mirror(view) for view in cut] if crops == "ten" else cut


def network_input(clips: torch.Tensor, stream: Stream) -> torch.Tensor:
    """uint8 [clip, T, H, W, C] -> float32 [clip, C, T, H, W], channels last."""
    # Spelt out along a whole row of pixels, since torch does not vectorise a broadcast over three channels.
    mean, std = (
        torch.tensor(v, device=clips.device).expand(clips.shape[-2:]).contiguous() for v in (stream.mean, stream.std)
    )
    return clips.float().mul_(1 / (255 * std)).sub_(mean / std).permute(0, 4, 1, 2, 3)


class StreamNetwork:
    def __init__(self, recipe: Recipe, name: str, network: nn.Module, device: torch.device, dtype: torch.dtype) -> None:
        self.recipe, self.stream, self.dtype = recipe, find_backbone(recipe.features).streams[name], dtype
        self.network, self.device = accelerate(network, device, dtype), device
        self.batcher = Batcher(device, 8000 * recipe.crop_size**2, cpu_size=1)

    def __call__(self, clips: Sequence[torch.Tensor]) -> torch.Tensor:
        """uint8 clips [T, H, W, C] -> [clip, width], averaged over the crops."""
        cropped = [view for clip in clips for view in views(clip, self.recipe.crops, self.recipe.crop_size)]
        features = torch.stack(self.batcher.map(self._run, cropped))
        return features.unflatten(0, (len(clips), -1)).mean(dim=1)

    def _run(self, clips: Sequence[torch.Tensor]) -> torch.Tensor:
        stacked = torch.stack(list(clips)).to(self.device)
        features: torch.Tensor = self.network(network_input(stacked, self.stream).to(self.dtype))
        return features.float()
