"""TV-L1 on a GPU, on torch tensors.

One thread block solves one frame pair, so each pair stops by its own error and the host never waits for a result.
Each thread walks down one column. Memory is the limit, so a row passes through several iterations in registers.
"""

import sys
from functools import cache
from typing import Any

import torch
from numba import config, cuda, float32, uint32
from torch.nn import functional

from extractors.flow import FlowPreset, arithmetic, coarse_to_fine
from extractors.flow.arithmetic import BORDER

Array = Any
Row = Any  # one pixel's ten values, in the order of the state's planes
DEPTH = 4  # iterations in one sweep; more would not fit in a thread's registers
MOST_THREADS, LANES = 1024, 32
# Neighbours trade four values through a board in shared memory. Two boards take turns, which saves a barrier.
SLOTS = MOST_THREADS + 1
BOARD = 4 * SLOTS
BOARDS = 2 * BOARD
# The state is [row, block of 32 columns, plane, lane]. A sweep reads one copy of U to QY, and writes the other.
U, V, PX, PY, QX, QY = range(0, 6 * LANES, LANES)
COPY = 6 * LANES
GX, GY, RESIDUAL, INVERSE = range(2 * COPY, 2 * COPY + 4 * LANES, LANES)
BLOCK = 2 * COPY + 4 * LANES
ZERO = float32(0)

config.CUDA_LOW_OCCUPANCY_WARNINGS = False  # a video's last span is small, which is no news to the user


def jit(device: bool, **for_hardware: Any) -> Any:
    return cuda.jit(device=device, fastmath=True, **({} if config.ENABLE_CUDASIM else for_hardware))


on_device = jit(device=True, forceinline=True)
locate, linearise, primal_step, dual_step, iterations_until_check = map(on_device, arithmetic.SHARED)


@on_device
def own_pixel(y: int, copy: int) -> Any:
    """Unsigned, so that Numba adds no test for a negative index."""
    x, blocks = cuda.threadIdx.x, (cuda.blockDim.x + LANES - 1) // LANES
    return uint32((y * blocks + x // LANES) * BLOCK + x % LANES + copy)


@on_device
def read_row(state: Array, y: int, copy: int) -> Row:
    at, fixed = own_pixel(y, copy), own_pixel(y, 0)
    u, v, px, py, qx, qy = state[at + U], state[at + V], state[at + PX], state[at + PY], state[at + QX], state[at + QY]
    return u, v, px, py, qx, qy, state[fixed + GX], state[fixed + GY], state[fixed + RESIDUAL], state[fixed + INVERSE]


@on_device
def write_row(state: Array, y: int, copy: int, row: Row) -> None:
    at = own_pixel(y, copy)
    for plane in range(6):
        state[at + plane * LANES] = row[plane]


@on_device
def warp(first: Array, source: Array, state: Array, y: int, copy: int) -> None:
    """Sample the second image where the flow points, and linearise the brightness error there."""
    x, (u, v) = cuda.threadIdx.x, read_row(state, y, copy)[:2]
    across = locate(float32(x) + u, float32(first.shape[1] - 1))
    down = locate(float32(y) + v, float32(first.shape[0] - 1))
    warped = gx = gy = ZERO
    for row in range(4):
        taps, left = source[uint32(down[0]) + row], 3 * uint32(across[0])
        for column in range(4):
            weight = float32(down[1 + row] * across[1 + column])
            warped += weight * taps[left + 3 * column]
            gx += weight * taps[left + 3 * column + 1]
            gy += weight * taps[left + 3 * column + 2]
    at = own_pixel(y, 0)
    state[at + GX], state[at + GY] = gx, gy
    state[at + RESIDUAL], state[at + INVERSE] = linearise(first[y, x], warped, gx, gy, u, v)


@on_device
def iterate(row: Row, above: Array, lag: int, board: Array, side: int, joined: bool) -> tuple[Row, Any]:
    """Update this row's flow, and the duals of the row above. That row is returned, and this one takes its place."""
    u, v, px, py, qx, qy, gx, gy, residual, inverse = row
    a = above[lag]
    x, right = uint32(side + cuda.threadIdx.x), uint32(side + min(cuda.threadIdx.x + 1, cuda.blockDim.x - 1))
    board[x + 1], board[SLOTS + x + 1], board[2 * SLOTS + x], board[3 * SLOTS + x] = px, qx, a[0], a[1]
    cuda.syncthreads()
    div_p, div_q = px - board[x] + (py - a[3]), qx - board[SLOTS + x] + (qy - a[5])
    du, dv = primal_step(u, v, gx, gy, residual, inverse, div_p, div_q)
    u, v = u + du, v + dv
    uy, vy = (u - a[0], v - a[1]) if joined else (ZERO, ZERO)
    ux, vx = board[2 * SLOTS + right] - a[0], board[3 * SLOTS + right] - a[1]
    p0, p1, q0, q1 = dual_step(a[2], a[3], a[4], a[5], ux, uy, vx, vy)
    done = a[0], a[1], p0, p1, q0, q1, a[6], a[7], a[8], a[9]
    a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9] = u, v, px, py, qx, qy, gx, gy, residual, inverse
    return done, du * du + dv * dv


@on_device
def sweep(state: Array, height: int, copy: int, depth: int, boards: Array) -> Any:
    """Run `depth` iterations, each a row behind the last, and return this column's squared change in the last."""
    above = cuda.local.array((DEPTH, 10), float32)
    for lag in range(DEPTH):
        for value in range(10):
            above[lag, value] = 0
    ahead, side, change, total = read_row(state, 0, copy), 0, ZERO, ZERO
    for front in range(height + depth):
        row, ahead = ahead, read_row(state, min(front + 1, height - 1), copy)
        for lag in range(DEPTH):
            if lag < depth:
                side = BOARD - side
                row, change = iterate(row, above, lag, boards, side, 0 < front - lag < height)
        if 0 <= front - (depth - 1) < height:
            total += change
        if front >= depth:
            write_row(state, front - depth, COPY - copy, row)
    return total


@on_device
def block_sum(value: Any, partial: Array) -> Any:
    partial[cuda.threadIdx.x] = value
    cuda.syncthreads()
    total = ZERO
    for thread in range(cuda.blockDim.x):
        total += partial[thread]
    cuda.syncthreads()
    return total


def solve_pairs(firsts: Array, sources: Array, flows: Array, states: Array, warps: int, goal: float) -> None:
    pair, x = cuda.blockIdx.x, cuda.threadIdx.x
    first, source, flow, state = firsts[pair], sources[pair], flows[pair], states[pair]
    boards = cuda.shared.array(BOARDS, float32)
    partial = cuda.shared.array(MOST_THREADS, float32)
    if x == 0:  # the duals left of the first column
        boards[0] = boards[SLOTS] = boards[BOARD] = boards[BOARD + SLOTS] = 0
    copy = 0
    for y in range(len(first)):
        write_row(state, y, copy, (flow[0, y, x], flow[1, y, x], ZERO, ZERO, ZERO, ZERO))
    for _ in range(warps):
        for y in range(len(first)):
            warp(first, source, state, y, copy)
        done, depth = 0, 1
        while depth:
            change = block_sum(sweep(state, len(first), copy, depth, boards), partial)
            copy, done = COPY - copy, done + depth
            depth = min(iterations_until_check(change, goal, done), DEPTH)
    for y in range(len(first)):
        flow[0, y, x], flow[1, y, x] = read_row(state, y, copy)[:2]


@cache
def kernel(most_threads: int) -> Any:
    """A block's threads share its registers, so the kernel for wide blocks is a slower one."""
    return jit(device=False, launch_bounds=(most_threads, 1))(solve_pairs)


def solve_level(images: torch.Tensor, starts: Array, flows: torch.Tensor, warps: int, tolerance: float) -> None:
    """Refine `flows` [pair, 2, H, W] in place, between each of `images[starts]` and the next image."""
    pairs, _, height, width = flows.shape
    firsts, seconds = images[starts], images[starts + 1]
    edged = functional.pad(seconds, (1, 1, 1, 1), mode="replicate")
    dx, dy = edged[:, 1:-1, 2:] - edged[:, 1:-1, :-2], edged[:, 2:, 1:-1] - edged[:, :-2, 1:-1]
    sources = functional.pad(torch.stack([seconds, dx / 2, dy / 2], dim=-1), (0, 0, *(BORDER,) * 4)).flatten(2)
    states = flows.new_empty((pairs, height * -(-width // LANES) * BLOCK))
    # Tensors on the host reach only Numba's simulator.
    arrays = [cuda.as_cuda_array(t, sync=False) if t.is_cuda else t.numpy() for t in (firsts, sources, flows, states)]
    stream = cuda.external_stream(torch.cuda.current_stream().cuda_stream) if flows.is_cuda else 0
    launch = kernel(MOST_THREADS // 2 if width <= MOST_THREADS // 2 else MOST_THREADS)[pairs, width, stream]
    launch(*arrays, warps, tolerance**2 * height * width)


def zeros(like: torch.Tensor, shape: tuple[int, ...]) -> torch.Tensor:
    return like.new_zeros(shape)


def shrink(images: torch.Tensor, step: float) -> torch.Tensor:
    # OpenCV rounds the new size where torch rounds it down, so lend torch a margin and cut it off.
    height, width = (round(side * step) for side in images.shape[1:])
    edged = functional.pad(images, (0, 2, 0, 2), mode="replicate")[:, None]
    return functional.interpolate(edged, scale_factor=step, mode="bilinear")[:, 0, :height, :width].contiguous()


def enlarge(flows: torch.Tensor, height: int, width: int) -> torch.Tensor:
    return functional.interpolate(flows, (height, width), mode="bilinear").contiguous()


def solve(grey: torch.Tensor, starts: Array, preset: FlowPreset) -> torch.Tensor:
    """`coarse_to_fine`, turned so that a block's threads span the short side, which is never above their limit."""
    if grey.shape[2] > grey.shape[1]:
        return solve(grey.mT, starts, preset).flip(1).mT
    images = grey.to(torch.float32, memory_format=torch.contiguous_format)
    return coarse_to_fine(images, torch.as_tensor(starts, device=grey.device), preset, sys.modules[__name__])
