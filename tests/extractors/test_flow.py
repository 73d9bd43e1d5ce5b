import os
import subprocess
import sys
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.flow import MIDDLEBURY, distance, middlebury_error, moving_pairs, opencv_flow
from extractors import tvl1
from extractors.flow import PRESETS, coarse_to_fine
from extractors.flow.fields import quantise
from tests.support.project import ROOT


def shifted(dx, dy, height=64, width=80):
    scene = cv2.GaussianBlur(np.random.default_rng(0).uniform(size=(height + 40, width + 40)), None, 2)
    scene = cv2.normalize(scene, None, 0, 255, cv2.NORM_MINMAX)
    moved = cv2.warpAffine(scene, np.float32([[1, 0, dx], [0, 1, dy]]), scene.shape[::-1], flags=cv2.INTER_CUBIC)
    return np.stack([scene, moved])[:, 20:-20, 20:-20].clip(0, 255).round().astype(np.uint8)


@given(st.floats(-3, 3), st.floats(-3, 3), st.integers(48, 70), st.integers(48, 99), st.sampled_from(list(PRESETS)))
def test_a_shift_is_recovered_in_pixels(dx, dy, height, width, preset):
    (flow,) = tvl1(shifted(dx, dy, height, width), preset)
    assert (flow.shape, flow.dtype) == ((height, width, 2), np.float32)
    assert np.median(flow, axis=(0, 1)) == pytest.approx([dx, dy], abs=0.1)


@pytest.mark.parametrize(("preset", "limit"), [("standard", 0.05), ("fast", 0.15)])
def test_it_is_opencvs_tvl1_on_real_footage(shared, preset, limit):
    pairs = moving_pairs(sorted((shared / "exercise" / "videos").glob("test_*"))[:5])
    assert np.median([distance(tvl1(pair, preset)[0], opencv_flow(pair, median=False)) for pair in pairs]) <= limit


@pytest.mark.parametrize(("name", "opencv"), list(zip(MIDDLEBURY, (0.157, 0.193, 0.308, 3.557), strict=True)))
def test_middlebury(shared, name, opencv):
    assert middlebury_error(shared / "middlebury" / name, lambda pair: tvl1(pair)[0]) <= 1.05 * opencv


@given(
    st.integers(1, 40),
    st.integers(1, 40),
    st.lists(st.sampled_from(["black", "white", "noise", "same"]), min_size=1, max_size=5),
)
def test_still_frames_black_frames_and_cuts_give_finite_flow(height, width, kinds):
    random = np.random.default_rng(0)
    frames = [random.integers(256, size=(height, width))]
    for kind in kinds:
        frames.append(
            {"black": 0 * frames[0], "white": 0 * frames[0] + 255, "same": frames[-1]}.get(
                kind, random.permuted(frames[0])
            )
        )
    flows = tvl1(np.array(frames, np.uint8))
    assert np.isfinite(flows).all()
    assert not flows[np.array(kinds) == "same"].any()


def test_a_pair_does_not_depend_on_its_neighbours():
    frames = np.concatenate([shifted(1, 0), shifted(0, 2)] * 9)
    assert np.array_equal(tvl1(frames)[[0, 16, 32]], np.repeat(tvl1(frames[:2]), 3, axis=0))


def test_quantising_clips_at_twenty_pixels():
    flows = torch.tensor([-99.0, -20, -10, 0, 10, 20, 99]).expand(1, 2, 1, 7).clone()
    assert quantise(flows)[0, 0, :, 0].tolist() == [0, 0, 64, 128, 191, 255, 255]


def test_wrong_input_is_named():
    with pytest.raises(ValueError, match=r"uint8 \[N, H, W\]"):
        tvl1(np.zeros((2, 8, 8, 3), np.uint8))
    assert tvl1(np.zeros((1, 8, 8), np.uint8)).shape == (0, 8, 8, 2)


def elsewhere(tmp_path, code, frames, **environment):
    """Run `code`, which turns `frames` into `flow`, in a process with other settings."""
    np.save(tmp_path / "frames.npy", frames)
    script = f"import numpy as np\nframes = np.load('frames.npy')\n{code}\nnp.save('flow.npy', flow)"
    subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(ROOT)} | environment,
        check=True,
    )
    return np.load(tmp_path / "flow.npy")


def test_a_cpu_without_avx_and_nowhere_to_cache(tmp_path):
    code = "from extractors import tvl1\nflow = tvl1(frames)"
    plain = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "",
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
    }
    assert distance(elsewhere(tmp_path, code, shifted(2, -1), **plain), tvl1(shifted(2, -1))) < 0.005


SIMULATED = """
import sys, torch
from extractors.flow import FlowPreset, cuda
sys.setswitchinterval(1e-6)  # the simulator's threads spin at each barrier
flow = cuda.solve(torch.from_numpy(frames), np.arange(2), FlowPreset(0.8, (1, 2), 0.03))
"""


def test_the_gpu_kernel_matches_the_cpu_in_the_simulator(tmp_path):
    from extractors.flow import FlowPreset, cpu

    frames = np.concatenate([shifted(0.7, -0.4, 20, 23), shifted(0, 1, 20, 23)[1:]])
    expected = coarse_to_fine(frames.astype(np.float32), np.arange(2), FlowPreset(0.8, (1, 2), 0.03), cpu)
    assert np.abs(expected).mean() > 0.2
    assert elsewhere(tmp_path, SIMULATED, frames, NUMBA_ENABLE_CUDASIM="1") == pytest.approx(expected, abs=0.003)


@pytest.mark.skipif(sys.platform != "linux", reason="the CUDA compiler is installed on Linux only")
def test_the_gpu_kernel_compiles_for_an_h100(monkeypatch):
    from numba import cuda, float32, float64, int64

    from extractors.flow.cuda import solve_pairs

    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: SimpleNamespace(compute_capability=(9, 0)))
    signature = *[float32[:, :, ::1]] * 2, float32[:, :, :, ::1], float32[:, ::1], int64, float64
    ptx, _ = cuda.compile_ptx(solve_pairs, signature, fastmath=True, cc=(9, 0), launch_bounds=(512, 1))
    assert ".target sm_90" in ptx
    assert "bar.sync" in ptx or "barrier.sync" in ptx
    assert ptx.count("fma.rn.f64") + ptx.count("mul.f64") < 10  # pixels are worked on in single precision


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("shape", [(256, 340), (455, 256), (33, 70), (520, 600), (1024, 1030)])
def test_the_gpu_matches_the_cpu(gpu, shape, preset):
    from extractors.flow import cuda

    frames = shifted(2.5, -1, *shape)[[0, 1, 1]]
    moved, still = cuda.solve(torch.from_numpy(frames).to(gpu), np.arange(2), PRESETS[preset]).movedim(1, -1).cpu()
    assert distance(moved.numpy(), tvl1(frames, preset)[0]) < 0.01
    assert not still.any()
