"""Flow as the networks see it: clipped to 20 pixels and quantised to 256 levels."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
import torch

from extractors.batching import Batcher
from extractors.flow import PAIRS_AT_ONCE, coarse_to_fine
from extractors.recipe import FlowRecipe
from extractors.spans import Span

CLIP_PIXELS = 20
STILL = 128
GPU_STREAMS = 4  # a pair across a cut takes up to ten times as long, and other batches fill the GPU meanwhile


def quantise(flows: torch.Tensor) -> torch.Tensor:
    """float32 [pair, 2, H, W], which is overwritten -> uint8 [pair, H, W, 2]."""
    levels = flows.mul_(127.5 / CLIP_PIXELS).add_(STILL).clamp_(0, 255).to(torch.uint8)
    return torch.stack([levels[:, 0], levels[:, 1]], dim=-1)


def field_numbers(starts: Iterable[int], offsets: Sequence[int]) -> set[int]:
    return {start + offset for start in starts for offset in offsets}


class FieldSolver:
    def __init__(self, recipe: FlowRecipe, device: torch.device) -> None:
        self.preset, self.device = recipe.preset, device
        self.batcher = Batcher(device, 270 * recipe.short_side**2, cpu_size=PAIRS_AT_ONCE, streams=GPU_STREAMS)

    def __call__(self, span: Span, offsets: Sequence[int]) -> dict[int, torch.Tensor]:
        """The fields at `offsets` from each row's start. Those that the previous span has are taken from it."""
        try:
            wanted = field_numbers(span.starts, offsets)
            shared = wanted & field_numbers(span.earlier[0], offsets) if span.earlier else set()
            numbers = sorted(wanted - shared)
            solved = self.batcher.map(lambda batch: self._solve(span, batch), numbers)
            fields = dict(zip(numbers, solved, strict=True))
            if span.earlier and shared:
                earlier = span.earlier[1].result()
                fields |= {number: earlier[number] for number in shared}
        except BaseException as error:
            span.fields.set_exception(error)
            raise
        span.fields.set_result({number: fields[number] for number in fields if number >= span.starts.stop})
        return fields

    def _solve(self, span: Span, numbers: Sequence[int]) -> torch.Tensor:
        frames = span.frames[numbers[0] - span.starts[0] : numbers[-1] - span.starts[0] + 2]
        grey = cv2.cvtColor(frames.reshape(-1, *frames.shape[2:]), cv2.COLOR_RGB2GRAY).reshape(frames.shape[:3])
        starts = np.array(numbers) - numbers[0]
        if self.device.type == "cuda":
            from extractors.flow import cuda

            return quantise(cuda.solve(torch.from_numpy(grey).to(self.device), starts, self.preset))
        from extractors.flow import cpu

        return quantise(torch.from_numpy(coarse_to_fine(grey.astype(np.float32), starts, self.preset, cpu)))
