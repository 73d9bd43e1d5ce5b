"""TV-L1 optical flow, coarse to fine."""

from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

SMALLEST_LEVEL = 16
PAIRS_AT_ONCE = 16


@dataclass(frozen=True)
class FlowPreset:
    scale_step: float
    warps: tuple[int, ...]  # per pyramid level, finest first
    tolerance: float  # a warp ends when the flow's root-mean-square update falls below this, in pixels


PRESETS = {
    "standard": FlowPreset(scale_step=0.8, warps=(5, 5, 5, 5, 5), tolerance=0.01),
    "fast": FlowPreset(scale_step=0.5, warps=(2, 3, 3, 3), tolerance=0.02),
}


def coarse_to_fine(images: Any, starts: Any, preset: FlowPreset, backend: ModuleType) -> Any:
    """Flow [pair, 2, H, W] from each of `images[starts]` to the next image, in the `cpu` or `cuda` module's arrays."""
    pyramid = [images]
    while len(pyramid) < len(preset.warps) and min(pyramid[-1].shape[1:]) * preset.scale_step >= SMALLEST_LEVEL:
        pyramid.append(backend.shrink(pyramid[-1], preset.scale_step))
    flows = backend.zeros(images, (len(starts), 2, *pyramid[-1].shape[1:]))
    for level in reversed(range(len(pyramid))):
        backend.solve_level(pyramid[level], starts, flows, preset.warps[level], preset.tolerance)
        if level:
            flows = backend.enlarge(flows, *pyramid[level - 1].shape[1:])
            flows *= 1 / preset.scale_step
    return flows


def tvl1(frames: NDArray[np.uint8], preset: str = "standard") -> NDArray[np.float32]:
    """Flow from each grey frame to the next: uint8 [N, H, W] -> float32 [N - 1, H, W, (x, y)], in pixels."""
    from extractors.flow import cpu

    frames = np.asarray(frames)
    if frames.dtype != np.uint8 or frames.ndim != 3 or not frames.size:
        raise ValueError(f"tvl1 takes grey frames as uint8 [N, H, W], not {frames.dtype} {list(frames.shape)}")
    if preset not in PRESETS:
        raise ValueError(f"unknown flow preset {preset!r}; choose from {', '.join(PRESETS)}")
    flows = np.empty((len(frames) - 1, *frames.shape[1:], 2), np.float32)
    for start in range(0, len(flows), PAIRS_AT_ONCE):
        images = np.ascontiguousarray(frames[start : start + PAIRS_AT_ONCE + 1], np.float32)
        planes = coarse_to_fine(images, np.arange(len(images) - 1), PRESETS[preset], cpu)
        np.stack([planes[:, 0], planes[:, 1]], axis=-1, out=flows[start : start + PAIRS_AT_ONCE])
    return flows
