"""Our TV-L1 beside OpenCV's, on one core."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks.measure import Inputs, Rows, seconds
from extractors import read_frames, tvl1
from pipeline.extract import video_files

MIDDLEBURY = ("RubberWhale", "Hydrangea", "Venus", "Urban2")
PAIRS, SIZE = 20, (340, 256)
Array = NDArray[Any]


def opencv_flow(pair: Array, median: bool = True) -> Array:
    """With its default settings, or as the paper's tool chain ran it."""
    options = {} if median else {"medianFiltering": 1, "innnerIterations": 300, "outerIterations": 1}
    return np.asarray(cv2.optflow.DualTVL1OpticalFlow.create(**options).calc(pair[0], pair[1], None))  # type: ignore[call-overload, arg-type]


def distance(first: Array, second: Array) -> float:
    return float(np.linalg.norm(first - second, axis=-1).mean())


def moving_pairs(videos: Sequence[Path]) -> list[Array]:
    """From each video, the grey pair of middling change among those that move. Still pairs would cost us nothing."""
    chosen = []
    for video in videos:
        frames = [
            cv2.resize(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), SIZE) for frame in islice(read_frames(video), 250)
        ]
        changes = sorted((float(cv2.absdiff(*pair).mean()), index) for index, pair in enumerate(pairwise(frames)))
        if moving := [index for change, index in changes if change > 0.5]:
            chosen.append(np.stack(frames[moving[len(moving) // 2] :][:2]))
    return chosen


def middlebury_error(folder: Path, solve: Callable[[Array], Array]) -> float:
    colour = [np.asarray(cv2.imread(str(folder / f"frame{number}.png"))) for number in (10, 11)]
    truth = np.asarray(cv2.readOpticalFlow(str(folder / "flow10.flo")))
    known = (np.abs(truth) < 1e8).all(axis=-1)
    return distance(solve(np.stack([cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in colour]))[known], truth[known])


def measure(inputs: Inputs) -> Rows:
    cv2.setNumThreads(1)
    pairs, middlebury = moving_pairs(video_files([inputs["footage"]])[:PAIRS]), inputs["middlebury"]
    references = [opencv_flow(pair, median=False) for pair in pairs]
    solvers: dict[str, Callable[[Array], Array]] = {
        "OpenCV, default settings": opencv_flow,
        "standard": lambda pair: tvl1(pair)[0],
        "fast": lambda pair: tvl1(pair, "fast")[0],
    }
    yield ["TV-L1 at 340x256", "ms a pair", "Speed", "px from OpenCV's no-median flow", *MIDDLEBURY]
    for solve in solvers.values():
        solve(pairs[0])  # compiles ours
    # In turns, so that a busy spell on the machine slows all alike.
    times = np.mean([[seconds(partial(solve, pair)) for solve in solvers.values()] for pair in pairs], axis=0)
    for (name, solve), taken in zip(solvers.items(), times, strict=True):
        median = np.median([distance(solve(pair), flow) for pair, flow in zip(pairs, references, strict=True)])
        errors = [f"{middlebury_error(middlebury / scene, solve):.3f}" for scene in MIDDLEBURY]
        yield [name, f"{1000 * taken:.1f}", f"{times[0] / taken:.0f}x", f"{median:.3f}", *errors]
    cv2.setNumThreads(-1)
