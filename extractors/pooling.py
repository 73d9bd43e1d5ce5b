"""3-D max pooling for the CPU, one axis at a time. torch's own takes as long as a third of I3D's convolutions."""

from typing import Any

import numpy as np
import torch
from numba import njit
from torch import nn

from extractors.jit import cached_kernel

Array = Any


@njit(forceinline=True)
def reach(index: int, geometry: Array, size: int) -> tuple[int, int]:
    kernel, stride, padding = geometry
    return max(index * stride - padding, 0), min(index * stride - padding + kernel, size)


@njit(forceinline=True)
def highest(source: Array, first: int, end: int, out: Array) -> None:
    a, b, c = source[first], source[min(first + 1, end - 1)], source[end - 1]
    for i in range(len(out)):
        out[i] = max(a[i], b[i], c[i])


@cached_kernel()
def pool(source: Array, out: Array, geometry: Array) -> None:
    """[T, H, W, C], as integers: floats that are not negative sort as their bits do."""
    frames, height, width, channels = source.shape
    frame, row = np.empty((height, width * channels), source.dtype), np.empty((width, channels), source.dtype)
    for t in range(out.shape[0]):
        first, end = reach(t, geometry[0], frames)
        rows = source[first].reshape(frame.shape)
        if end > first + 1:
            highest(source.reshape(frames, -1), first, end, frame.ravel())
            rows = frame
        for y in range(out.shape[1]):
            first, end = reach(y, geometry[1], height)
            highest(rows, first, end, row.ravel())
            for x in range(out.shape[2]):
                first, end = reach(x, geometry[2], width)
                highest(row, first, end, out[t, y, x])


class RectifiedMaxPool(nn.Module):
    """Stands in for a `MaxPool3d` of kernel 3 or less whose input has passed a ReLU."""

    def __init__(self, original: nn.MaxPool3d) -> None:
        super().__init__()
        parts = (original.kernel_size, original.stride, original.padding)
        self.geometry = np.stack([np.broadcast_to(part, 3) for part in parts], axis=1)
        self.rounding = np.ceil if original.ceil_mode else np.floor

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        kernel, stride, padding = self.geometry.T
        sizes = self.rounding((np.array(x.shape[2:]) + 2 * padding - kernel) / stride).astype(int) + 1
        sizes -= (sizes - 1) * stride >= np.array(x.shape[2:]) + padding  # no window starts past the end
        source = x.permute(0, 2, 3, 4, 1).contiguous()
        out = x.new_empty((len(x), *sizes, x.shape[1]))
        bits = torch.int16 if x.itemsize == 2 else torch.int32
        for clip, pooled in zip(source.view(bits).numpy(), out.view(bits).numpy(), strict=True):
            pool(clip, pooled, self.geometry)
        return out.permute(0, 4, 1, 2, 3)
