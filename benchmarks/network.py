"""I3D as we run it, beside the same network in eager float32, and beside what the CPU can do."""

from functools import partial
from itertools import islice

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.measure import Inputs, Rows, seconds
from extractors import read_frames
from extractors.accelerate import accelerate
from extractors.backbones.i3d import I3D
from extractors.hardware import HardwareSettings, available_cores
from extractors.networks import build_network, network_input, views
from extractors.recipe import WeightsSettings
from pipeline.extract import video_files

CHUNKS = 12


def matmul_rate(dtype: torch.dtype) -> float:
    square = torch.randn(2048, 2048).to(dtype)
    return 2 * 2048**3 / min(seconds(lambda: square @ square) for _ in range(10))


@torch.inference_mode()
def measure(inputs: Inputs) -> Rows:
    torch.set_num_threads(available_cores())
    path, (cpu, fastest) = (
        WeightsSettings(**inputs.weights).weights_file("i3d", "rgb"),
        HardwareSettings(device="cpu").torch_target(),
    )
    clips = [
        np.stack(list(islice(read_frames(video), 100))[-16:]) for video in video_files([inputs["footage"]])[:CHUNKS]
    ]
    chunks = [
        network_input(views(torch.from_numpy(clip), "centre", 224)[0][None], I3D.streams["rgb"]) for clip in clips
    ]
    stock = build_network("i3d", "rgb", path)
    with FlopCounterMode(display=False) as counter:
        truth = torch.cat([stock(chunk.contiguous()) for chunk in chunks])
    operations = counter.get_total_flops() / len(chunks)
    yield [
        f"I3D, {operations / 1e9:.1f} GFLOP a chunk",
        "ms",
        "Speed",
        "Lowest cosine",
        "GFLOP/s",
        "Of a large matmul's rate",
    ]
    ways = {"eager, float32": (stock, torch.float32)}
    for dtype in dict.fromkeys([torch.float32, fastest]):
        ways[f"ours, {str(dtype).removeprefix('torch.')}"] = (
            accelerate(build_network("i3d", "rgb", path), cpu, dtype),
            dtype,
        )
    slowest = 0.0
    for name, (network, dtype) in ways.items():
        ready = [chunk.contiguous() if network is stock else chunk.to(dtype) for chunk in chunks]
        cosine = torch.cosine_similarity(torch.cat([network(chunk) for chunk in ready]), truth).min()
        taken = float(np.median([seconds(partial(network, chunk)) for chunk in ready]))
        slowest, rate = slowest or taken, operations / taken
        yield [
            name,
            f"{1000 * taken:.0f}",
            f"{slowest / taken:.1f}x",
            f"{cosine:.5f}",
            f"{rate / 1e9:.0f}",
            f"{rate / matmul_rate(dtype):.0%}",
        ]
