"""TV-L1 on a GPU, on torch tensors.

One thread block solves one frame pair, so each pair stops by its own error and the host never waits for a result.
"""

from typing import Any

import torch
from numba import config, cuda, float32, int32
from torch.nn import functional

from extractors.flow import arithmetic
from extractors.flow.arithmetic import BORDER

Array = Any
THREADS = 512  # a power of two
LAUNCHABLE = {} if config.ENABLE_CUDASIM else {"max_registers": 65536 // THREADS}  # a block has 65,536
PX, PY, QX, QY, GX, GY, RESIDUAL, INVERSE = range(8)
PLANES = 8
ZERO = float32(0)

on_device = cuda.jit(device=True, fastmath=True)
locate, linearise, primal_step, dual_step, iterations_until_check = map(on_device, arithmetic.SHARED)


@on_device
def warp(first: Array, source: Array, flow: Array, state: Array, y: int, x: int) -> None:
    u, v = flow[0, y, x], flow[1, y, x]
    across = locate(float32(x) + u, float32(first.shape[1] - 1))
    down = locate(float32(y) + v, float32(first.shape[0] - 1))
    warped = gx = gy = ZERO
    for row in range(4):
        for column in range(4):
            weight = float32(down[1 + row] * across[1 + column])
            top, left = int32(down[0]) + row, int32(across[0]) + column
            warped += weight * source[0, top, left]
            gx += weight * source[1, top, left]
            gy += weight * source[2, top, left]
    state[GX, y, x], state[GY, y, x] = gx, gy
    state[RESIDUAL, y, x], state[INVERSE, y, x] = linearise(first[y, x], warped, gx, gy, u, v)


@on_device
def update_flow(flow: Array, state: Array, y: int, x: int) -> Any:
    div_p, div_q = state[PX, y, x] + state[PY, y, x], state[QX, y, x] + state[QY, y, x]
    if x > 0:
        div_p, div_q = div_p - state[PX, y, x - 1], div_q - state[QX, y, x - 1]
    if y > 0:
        div_p, div_q = div_p - state[PY, y - 1, x], div_q - state[QY, y - 1, x]
    u, v, gx, gy = flow[0, y, x], flow[1, y, x], state[GX, y, x], state[GY, y, x]
    du, dv = primal_step(u, v, gx, gy, state[RESIDUAL, y, x], state[INVERSE, y, x], div_p, div_q)
    flow[0, y, x], flow[1, y, x] = u + du, v + dv
    return du * du + dv * dv


@on_device
def update_duals(flow: Array, state: Array, y: int, x: int) -> None:
    below, right = min(y + 1, flow.shape[1] - 1), min(x + 1, flow.shape[2] - 1)
    u, v = flow[0, y, x], flow[1, y, x]
    ux, uy, vx, vy = flow[0, y, right] - u, flow[0, below, x] - u, flow[1, y, right] - v, flow[1, below, x] - v
    px, py, qx, qy = dual_step(state[PX, y, x], state[PY, y, x], state[QX, y, x], state[QY, y, x], ux, uy, vx, vy)
    state[PX, y, x], state[PY, y, x], state[QX, y, x], state[QY, y, x] = px, py, qx, qy


@on_device
def block_sum(value: Any, partial: Array) -> Any:
    thread, half = cuda.threadIdx.x, cuda.blockDim.x // 2
    partial[thread] = value
    cuda.syncthreads()
    while half:
        if thread < half:
            partial[thread] += partial[thread + half]
        cuda.syncthreads()
        half //= 2
    return partial[0]


@cuda.jit(fastmath=True, **LAUNCHABLE)
def solve_pairs(firsts: Array, sources: Array, flows: Array, states: Array, warps: int, goal: float) -> None:
    pair, partial = cuda.blockIdx.x, cuda.shared.array(THREADS, float32)
    first, source, flow, state = firsts[pair], sources[pair], flows[pair], states[pair]
    height, width = first.shape
    # Each group of 32 threads takes a row, so that its reads are contiguous.
    lanes = min(32, cuda.blockDim.x)
    top, left, rows = cuda.threadIdx.x // lanes, cuda.threadIdx.x % lanes, cuda.blockDim.x // lanes
    for _ in range(warps):
        for y in range(top, height, rows):
            for x in range(left, width, lanes):
                warp(first, source, flow, state, y, x)
        done, depth = 0, 1
        while depth:
            change = ZERO
            for _ in range(depth):
                change = ZERO
                for y in range(top, height, rows):
                    for x in range(left, width, lanes):
                        change += update_flow(flow, state, y, x)
                cuda.syncthreads()
                for y in range(top, height, rows):
                    for x in range(left, width, lanes):
                        update_duals(flow, state, y, x)
                cuda.syncthreads()
            done += depth
            depth = iterations_until_check(block_sum(change, partial), goal, done)


def solve_level(images: torch.Tensor, starts: Array, flows: torch.Tensor, warps: int, tolerance: float) -> None:
    """Refine `flows` [pair, 2, H, W] in place, between each of `images[starts]` and the next image."""
    pairs, _, height, width = flows.shape
    firsts, seconds = images[starts], images[starts + 1]
    edged = functional.pad(seconds, (1, 1, 1, 1), mode="replicate")
    dx, dy = edged[:, 1:-1, 2:] - edged[:, 1:-1, :-2], edged[:, 2:, 1:-1] - edged[:, :-2, 1:-1]
    sources = functional.pad(torch.stack([seconds, dx / 2, dy / 2], dim=1), (BORDER,) * 4)
    states = flows.new_zeros((pairs, PLANES, height, width))
    # Tensors on the host reach only Numba's simulator.
    arrays = [cuda.as_cuda_array(t) if t.is_cuda else t.numpy() for t in (firsts, sources, flows, states)]
    solve_pairs[pairs, THREADS](*arrays, warps, tolerance**2 * height * width)


def zeros(like: torch.Tensor, shape: tuple[int, ...]) -> torch.Tensor:
    return like.new_zeros(shape)


def shrink(images: torch.Tensor, step: float) -> torch.Tensor:
    # OpenCV rounds the new size where torch rounds it down, so lend torch a margin and cut it off.
    height, width = (round(side * step) for side in images.shape[1:])
    edged = functional.pad(images, (0, 2, 0, 2), mode="replicate")[:, None]
    return functional.interpolate(edged, scale_factor=step, mode="bilinear")[:, 0, :height, :width].contiguous()


def enlarge(flows: torch.Tensor, height: int, width: int) -> torch.Tensor:
    return functional.interpolate(flows, (height, width), mode="bilinear").contiguous()
