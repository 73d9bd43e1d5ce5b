"""TV-L1 on one CPU core."""

from typing import Any

import cv2
import numpy as np
from numba import njit

from extractors.flow import arithmetic, simd
from extractors.flow.arithmetic import BORDER
from extractors.flow.simd import LANES, left_neighbours, load, load_columns, right_neighbours, splat, store
from extractors.jit import cached_kernel

Array = Any
inlined = njit(forceinline=True, error_model="numpy", _nrt=False)
routine = njit(error_model="numpy", _nrt=False)
locate, linearise, primal_step, dual_step, iterations_until_check = map(inlined, arithmetic.SHARED)

# The state is [1 + row, block of 16 columns, plane, lane]: a pass along a row reads one stream at constant offsets.
U, V, PX, PY, QX, QY, GX, GY, RESIDUAL, INVERSE = range(0, 10 * LANES, LANES)
BLOCK = 10 * LANES
CHANNELS = 3  # brightness and its two derivatives, interleaved so that one load fetches a row of bicubic taps


@njit
def aligned_zeros(size: int) -> Array:
    array = np.zeros(size + 2 * LANES, np.float32)
    return array[-(np.intp(array.ctypes.data) // 4) % LANES :]


@routine
def interleave_gradient(image: Array, source: Array) -> None:
    height, width = image.shape
    for y in range(height):
        row, above, below = image[y], image[max(y - 1, 0)], image[min(y + 1, height - 1)]
        out = source[((y + BORDER) * (width + 2 * BORDER) + BORDER) * CHANNELS :]
        for x in range(width):
            out[CHANNELS * x] = row[x]
            out[CHANNELS * x + 1] = np.float32(0.5) * (row[min(x + 1, width - 1)] - row[max(x - 1, 0)])
            out[CHANNELS * x + 2] = np.float32(0.5) * (below[x] - above[x])


@routine
def warp(state: Array, first: Array, source: Array, columns: Array, scratch: Array, height: int, width: int) -> None:
    """Sample the second image where the flow points, and linearise the brightness error there."""
    blocks = -(-width // LANES)
    source_row = (width + 2 * BORDER) * CHANNELS
    for y in range(height):
        for block in range(blocks):
            at, x = ((y + 1) * blocks + block) * BLOCK, load(columns, block * LANES)
            u, v = load(state, at + U), load(state, at + V)
            left, a, b, c, d = locate(x + u, np.float32(width - 1))
            top, e, f, g, h = locate(v + y, np.float32(height - 1))
            for slot, value in enumerate((left, top, e, f, g, h)):
                store(scratch, slot * LANES, value)
            for lane in range(LANES):
                tap = np.intp(scratch[LANES + lane]) * source_row + np.intp(scratch[lane]) * CHANNELS
                blend = load(source, tap) * scratch[2 * LANES + lane]
                for row in range(1, 4):
                    blend = blend + load(source, tap + row * source_row) * scratch[(2 + row) * LANES + lane]
                store(scratch, (6 + lane) * LANES, blend)
            taps = load_columns(scratch, 6 * LANES)
            inside = min(max(width - x, 0), 1)
            warped = a * taps[0] + b * taps[3] + c * taps[6] + d * taps[9]
            gx = (a * taps[1] + b * taps[4] + c * taps[7] + d * taps[10]) * inside
            gy = (a * taps[2] + b * taps[5] + c * taps[8] + d * taps[11]) * inside
            residual, inverse = linearise(load(first, y * width + block * LANES), warped, gx, gy, u, v)
            store(state, at + GX, gx)
            store(state, at + GY, gy)
            store(state, at + RESIDUAL, residual)
            store(state, at + INVERSE, inverse)


@inlined
def update_flow(state: Array, at: int, above: int, px_before: Any, qx_before: Any) -> Any:
    px, qx = load(state, at + PX), load(state, at + QX)
    div_p = px - left_neighbours(px_before, px) + (load(state, at + PY) - load(state, above + PY))
    div_q = qx - left_neighbours(qx_before, qx) + (load(state, at + QY) - load(state, above + QY))
    u, v, gx, gy = load(state, at + U), load(state, at + V), load(state, at + GX), load(state, at + GY)
    du, dv = primal_step(u, v, gx, gy, load(state, at + RESIDUAL), load(state, at + INVERSE), div_p, div_q)
    store(state, at + U, u + du)
    store(state, at + V, v + dv)
    return du * du + dv * dv, px, qx


@inlined
def update_duals(state: Array, at: int, below: int, has_right: Any) -> None:
    u, v = load(state, at + U), load(state, at + V)
    ux = (right_neighbours(u, load(state, at + BLOCK + U)) - u) * has_right
    vx = (right_neighbours(v, load(state, at + BLOCK + V)) - v) * has_right
    uy, vy = load(state, below + U) - u, load(state, below + V) - v
    px, py, qx, qy = load(state, at + PX), load(state, at + PY), load(state, at + QX), load(state, at + QY)
    px, py, qx, qy = dual_step(px, py, qx, qy, ux, uy, vx, vy)
    store(state, at + PX, px)
    store(state, at + PY, py)
    store(state, at + QX, qx)
    store(state, at + QY, qy)


@routine
def iterate(state: Array, has_right: Array, scratch: Array, height: int, blocks: int, depth: int) -> float:
    """Run `depth` iterations in one sweep, each a row behind the last, and return the last one's squared change."""
    row = blocks * BLOCK
    total = splat(0)
    for front in range(height + depth):
        for lag in range(max(front - height, 0), min(depth, front + 1)):
            y = front - lag
            change = px = qx = splat(0)
            if y < height:
                for above in range(y * row, (y + 1) * row, BLOCK):
                    squared, px, qx = update_flow(state, above + row, above, px, qx)
                    change = change + squared
            if y > 0:
                down = row if y < height else 0
                last = (y + 1) * row - BLOCK
                for at in range(y * row, last, BLOCK):
                    update_duals(state, at, at + down, splat(1))
                update_duals(state, last, last + down, load(has_right, 0))
            if lag == depth - 1:
                total = total + change
    store(scratch, 0, total)
    change_sum = 0.0
    for lane in range(LANES):
        change_sum += scratch[lane]
    return change_sum


@cached_kernel(arithmetic, simd)
def solve_level(images: Array, starts: Array, flows: Array, warps: int, tolerance: float) -> None:
    """Refine `flows` [pair, 2, H, W] in place, between each of `images[starts]` and the next image."""
    _, height, width = images.shape
    blocks = -(-width // LANES)
    state = aligned_zeros(((height + 1) * blocks + 1) * BLOCK)
    source = aligned_zeros((height + 2 * BORDER) * (width + 2 * BORDER) * CHANNELS)
    scratch = aligned_zeros((6 + LANES) * LANES)
    columns = np.arange(blocks * LANES).astype(np.float32)
    has_right = (columns[-LANES:] < width - 1).astype(np.float32)
    padded = aligned_zeros(blocks * LANES)
    goal = tolerance**2 * height * width
    for pair, start in enumerate(starts):
        if np.array_equal(images[start], images[start + 1]):  # a repeated frame: zero flow is already the answer
            continue
        interleave_gradient(images[start + 1], source)
        for y in range(height):
            for axis in range(2):
                for x in range(width):
                    padded[x] = flows[pair, axis, y, x]
                for block in range(blocks):
                    at = ((y + 1) * blocks + block) * BLOCK + axis * LANES
                    store(state, at + U, load(padded, block * LANES))
                    store(state, at + PX, splat(0))
                    store(state, at + QX, splat(0))
        for _ in range(warps):
            # A load past the end of `first` lands in the next image, and its lanes are masked.
            warp(state, images[start].ravel(), source, columns, scratch, height, width)
            done, depth = 0, 1
            while depth:
                done += depth
                depth = iterations_until_check(iterate(state, has_right, scratch, height, blocks, depth), goal, done)
        for y in range(height):
            for axis in range(2):
                for block in range(blocks):
                    store(padded, block * LANES, load(state, ((y + 1) * blocks + block) * BLOCK + axis * LANES))
                for x in range(width):
                    flows[pair, axis, y, x] = padded[x]


def zeros(like: Array, shape: tuple[int, ...]) -> Array:
    return np.zeros(shape, like.dtype)


def shrink(images: Array, step: float) -> Array:
    return np.stack([cv2.resize(image, None, fx=step, fy=step) for image in images])


def enlarge(flows: Array, height: int, width: int) -> Array:
    larger = np.empty((len(flows), 2, height, width), np.float32)
    for pair, axis in np.ndindex(flows.shape[:2]):
        cv2.resize(flows[pair, axis], (width, height), dst=larger[pair, axis])
    return larger
