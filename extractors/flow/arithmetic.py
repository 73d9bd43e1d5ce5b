"""TV-L1's arithmetic for one pixel (Zach, Pock and Bischof 2007), shared by the CPU and the GPU.

A value is one float on the GPU and a vector of neighbouring pixels on the CPU.
(u, v) is the flow, p and q are theta times the dual variables of u and v, and g is the warped image's gradient.
"""

import math
from typing import Any

from numpy import float32

Value = Any

TAU, LAMBDA, THETA = 0.25, 0.15, 0.3
MAX_ITERATIONS = 300
BORDER = 4  # zeros around the image being warped, so that no bicubic tap needs a bounds check

_ONE = float32(1)
_TAU = float32(TAU)
_DATA_STEP = float32(LAMBDA * THETA)
_DUAL_STEP = float32(TAU / THETA)
_TINY = float32(1e-12)  # keeps flat regions away from 0 / 0, and from denormals, which are slow
_CUBIC = float32(-0.75)


def locate(position: Value, last: Value) -> tuple[Value, Value, Value, Value, Value]:
    """The first of four bicubic taps, counted from the border's edge, and their weights."""
    position = min(max(position, float32(1 - BORDER)), last + float32(BORDER - 2))
    whole = math.floor(position)
    t = position - whole
    s = _ONE - t
    before, after = _CUBIC * t * s * s, _CUBIC * s * t * t
    rise = t * t * (_ONE + s + s)
    return whole + float32(BORDER - 1), before, _ONE - rise - after, rise - before, after


def linearise(first: Value, warped: Value, gx: Value, gy: Value, u: Value, v: Value) -> tuple[Value, Value]:
    """The brightness error at zero flow, and one over the squared gradient."""
    return warped - first - gx * u - gy * v, _ONE / (_TINY + gx * gx + gy * gy)


def primal_step(
    u: Value, v: Value, gx: Value, gy: Value, residual: Value, inverse: Value, div_p: Value, div_q: Value
) -> tuple[Value, Value]:
    """The change of the flow. The three cases of the paper's thresholding are one clamp."""
    step = min(max((residual + gx * u + gy * v) * inverse, -_DATA_STEP), _DATA_STEP)
    return div_p - step * gx, div_q - step * gy


def dual_step(
    px: Value, py: Value, qx: Value, qy: Value, ux: Value, uy: Value, vx: Value, vy: Value
) -> tuple[Value, Value, Value, Value]:
    """The new dual variables, from the flow's forward differences."""
    p_scale = _ONE / (_ONE + _DUAL_STEP * math.sqrt(_TINY + ux * ux + uy * uy))
    q_scale = _ONE / (_ONE + _DUAL_STEP * math.sqrt(_TINY + vx * vx + vy * vy))
    return (
        (px + _TAU * ux) * p_scale,
        (py + _TAU * uy) * p_scale,
        (qx + _TAU * vx) * q_scale,
        (qy + _TAU * vy) * q_scale,
    )


def iterations_until_check(change: float, goal: float, done: int) -> int:
    """How many iterations to run before testing convergence again; 0 means stop.

    The change falls no faster than about 1 / n^2, so far from the goal several tests can be skipped,
    which lets the CPU run those iterations while the rows are in its cache.
    """
    if change <= goal:
        return 0
    safe = int(done * (math.sqrt(change / goal) - 1.0))
    return min(min(max(safe, 1), 8), MAX_ITERATIONS - done)


SHARED = locate, linearise, primal_step, dual_step, iterations_until_check
