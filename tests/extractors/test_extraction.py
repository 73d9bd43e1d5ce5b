import os
import re
import signal

import numpy as np
import orjson
import pytest
import safetensors.numpy
import torch
from hypothesis import given
from hypothesis import strategies as st

from extractors import load_shard
from extractors.errors import ExtractionError, VideoError
from extractors.extraction import extract
from extractors.files import FileMemo, content_id
from extractors.flow import fields
from extractors.hardware import HardwareSettings
from extractors.recipe import FeatureSettings, make_recipe
from extractors.shards import METADATA_KEY, ShardRows
from extractors.spans import Tiling, cut_spans
from extractors.store import Store, Video
from extractors.video.decoder import Decoder
from tests.support.project import ROOT, tiny_backbone
from tests.support.videos import drifting, write

EXACT = HardwareSettings(device="cpu", precision="float32")
GPU = HardwareSettings(device="cuda")


class Bench:
    def __init__(self, folder):
        self.folder, self.backbone = folder, tiny_backbone(folder)

    def video(self, name, seconds=4.0, events=(("right", 1.28, 2.56),), seed=0):
        path = write(self.folder / name, drifting(events, seconds, seed))
        return Video(path, content_id(path), seconds)

    def shards(self, videos, store="store", cores=1, hardware=EXACT, **changes):
        settings, store = FeatureSettings(**self.backbone | changes), Store(self.folder / store)
        self.failures = extract(videos, recipe := make_recipe(settings), store, settings, hardware, cores)
        self.paths = [store.path(recipe, video.id) for video in videos if video.id not in self.failures]
        return list(map(load_shard, self.paths))


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@given(st.integers(1, 70), st.integers(1, 8), st.integers(0, 8), st.integers(-2, 5), st.integers(1, 4))
def test_spans_hold_each_rows_frames(count, stride, overlap, beyond, rows_per_span):
    window, frames = stride + overlap, iter(range(count))
    reach = max(window + beyond, 1)
    spans = list(
        cut_spans(
            lambda n: np.array([f for _, f in zip(range(n), frames, strict=False)]),
            Tiling(stride, window, reach, rows_per_span),
        )
    )
    assert [start for span in spans for start in span.starts] == list(range(0, max(count - window, 0) + 1, stride))
    for span in spans:
        for start in span.starts:
            own = span.frames[start - span.starts[0] :][:reach]
            assert own.tolist() == [min(start + offset, count - 1) for offset in range(reach)]


@pytest.mark.parametrize(("frames", "rows"), [(1, 1), (15, 1), (16, 1), (31, 1), (32, 2), (49, 3)])
def test_a_partial_chunk_is_dropped_unless_it_is_the_only_one(bench, frames, rows):
    (shard,) = bench.shards([bench.video("v.mp4", frames / 25)])
    assert (shard.rgb.shape, shard.flow.shape) == ((rows, 12), (rows, 12))
    assert shard.timing.model_dump() == {
        "stride_seconds": 0.64,
        "window_seconds": 0.64,
        "duration_seconds": frames / 25,
    }


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"stride": 4},
        {"stride": 5, "streams": "flow"},
        {"crops": "five"},
        {"crops": "ten"},
        {"crops": "whole"},
        {"flow_preset": "fast"},
    ],
)
def test_motion_shows_in_the_rows_that_cover_it(bench, changes):
    (shard,) = bench.shards([bench.video("v.mp4")], **changes)
    starts, moved = (
        np.arange(len(shard.flow)) * shard.timing.stride_seconds,
        np.linalg.norm(shard.flow - shard.flow[0], axis=1),
    )
    covered = (np.minimum(starts + shard.timing.window_seconds, 2.56) - np.maximum(starts, 1.28)).clip(0) / 0.64
    assert moved / moved.max() == pytest.approx(covered, abs=0.06)
    assert shard.rgb.shape[1] == 12 * ("streams" not in changes)


@pytest.mark.parametrize(("changes", "solved"), [({"stride": 4}, 64), ({}, 64), ({"streams": "rgb"}, 0)])
def test_each_flow_field_is_computed_once(bench, monkeypatch, changes, solved):
    numbers, solve = [], fields.FieldSolver._solve
    monkeypatch.setattr(
        fields.FieldSolver, "_solve", lambda self, span, batch: (numbers.extend(batch), solve(self, span, batch))[1]
    )
    bench.shards([bench.video("v.mp4", 2.56)], cores=3, **changes)
    assert sorted(numbers) == list(range(solved))


def test_threads_spans_and_company_do_not_change_a_shard(bench, monkeypatch):
    videos = [bench.video(f"{n}.mp4", 2 + 2 * n, seed=n) for n in range(3)]
    alone = [bench.shards([video], "alone", stride=8)[0] for video in videos]
    monkeypatch.setattr("extractors.features.rows_per_span", lambda *_: 3)
    for one, other in zip(alone, bench.shards(videos, "together", cores=4, stride=8), strict=True):
        assert np.array_equal(one.joined, other.joined)


@pytest.mark.parametrize("seconds", [0.2, 2.56, 3.0])
def test_kept_flow_gives_the_same_shard_and_is_not_computed_again(bench, monkeypatch, seconds):
    video, settings = bench.video("v.mp4", seconds, [("down", 0, 9)]), FeatureSettings(**bench.backbone)
    (streamed,) = bench.shards([video], "streamed")
    extract([video], streamed.recipe.flow_recipe, Store(bench.folder / "staged"), settings, EXACT, 2)
    monkeypatch.delattr(fields.FieldSolver, "_solve")
    assert np.array_equal(bench.shards([video], "staged")[0].joined, streamed.joined)


def test_a_video_that_crashes_the_decoder_stops_no_other(bench, monkeypatch):
    videos, read = [bench.video(f"{n}.mp4", seed=n) for n in range(3)], Decoder.read

    def crash_on_the_second(decoder, count):
        if decoder.path == videos[1].path:
            os.kill(decoder.process.pid, signal.SIGSEGV)
        return read(decoder, count)

    monkeypatch.setattr(Decoder, "read", crash_on_the_second)
    assert len(bench.shards(videos, cores=2)) == 2
    assert re.search(r"1\.mp4: it crashed the decoder \(Segmentation fault", str(bench.failures[videos[1].id]))


def test_a_video_replaced_during_the_run_gets_no_shard(bench):
    video = bench.video("v.mp4")
    bench.video("v.mp4", seed=1)
    assert bench.shards([video]) == []
    assert isinstance(bench.failures[video.id], VideoError)


def test_any_damage_to_a_shard_is_noticed(bench):
    video = bench.video("v.mp4")
    (shard,), (path,), store = bench.shards([video]), bench.paths, Store(bench.folder / "store")
    whole = path.read_bytes()
    assert np.array_equal(ShardRows(path)[1:3], shard.joined[1:3])
    flipped = whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:]
    for content in (
        b"",
        whole[:-4],
        flipped,
        whole.replace(b":0.64", b":0.65", 1),
        whole.replace(video.id.encode(), b"0" * 64),
    ):
        path.write_bytes(content)
        assert not store.holds(shard.recipe, video.id)
    assert np.array_equal(bench.shards([video])[0].joined, shard.joined)


def test_a_newer_shard_is_refused_and_kept(bench):
    video = bench.video("v.mp4")
    bench.shards([video])
    safetensors.numpy.save_file({}, bench.paths[0], {METADATA_KEY: orjson.dumps({"version": 2}).decode()})
    with pytest.raises(ExtractionError, match="needs a newer wtalc"):
        bench.shards([video])


def test_whatever_changes_values_changes_the_recipe(bench):
    def key(**changes):
        return make_recipe(FeatureSettings(**bench.backbone | changes)).key

    keys = [
        key(),
        key(stride=8),
        key(crops="five"),
        key(flow_preset="fast"),
        key(streams="rgb"),
        key(short_side=64),
        key(crop_size=48),
    ]
    assert key(**tiny_backbone(bench.folder / "moved")) == keys[0]
    for name in ("tiny.py", "flow.safetensors"):
        with (bench.folder / name).open("a") as file:
            file.write("\n")
        keys.append(key())
    assert len(set(keys)) == len(keys)


def test_the_default_recipe_keeps_its_name():
    """Users' shards are filed under it."""
    assert make_recipe(FeatureSettings()).key == "i3d-c748f8c54eba8330"


def test_a_memo_notices_a_replacement_with_the_same_size_and_date(tmp_path, monkeypatch):
    monkeypatch.setattr("extractors.files.SETTLED_NS", -(10**9))
    (path := tmp_path / "v").write_bytes(b"a")
    with FileMemo(tmp_path / "memo") as memo:
        first, before = memo.recall(path, content_id), path.stat()
    assert FileMemo(tmp_path / "memo").recall(path) == first
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_bytes(b"b")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert FileMemo(tmp_path / "memo").recall(path, content_id) != first


def test_the_manuals_own_backbone(bench):
    import torch
    from torchvision.models.video import r3d_18

    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "backbones.md").read_text(), re.DOTALL)
    (bench.folder / "r3d.py").write_text(example)
    torch.save(r3d_18().state_dict(), bench.folder / "r3d.pth")
    own = {"features": str(bench.folder / "r3d.py"), "weights_rgb": bench.folder / "r3d.pth", "weights_flow": None}
    (shard,) = bench.shards([bench.video("v.mp4", 1.2)], **own)
    assert shard.rgb.shape == (1, 512)
    assert shard.timing.window_seconds == 16 / 15


def lowest_cosine(shard, other):
    pairs = (shard.rgb, other.rgb), (shard.flow, other.flow)
    return min(float(torch.cosine_similarity(*map(torch.tensor, pair)).min()) for pair in pairs)


@pytest.mark.parametrize("precision", ["auto", "float32"])
def test_a_gpus_shard_equals_a_cpus(bench, gpu, i3d_weights, precision):
    videos, i3d = [bench.video("v.mp4")], {"features": "i3d"} | i3d_weights
    hardware = HardwareSettings(device="cuda", precision=precision)
    (ours,), (theirs,) = bench.shards(videos, "cpu", 4, **i3d), bench.shards(videos, "gpu", 4, hardware, **i3d)
    assert lowest_cosine(ours, theirs) > 0.999


@pytest.mark.parametrize("changes", [{"stride": 4}, {"stride": 40}, {"crops": "ten"}, {"short_side": 600}])
def test_a_gpu_with_many_threads_and_any_recipe(bench, gpu, changes):
    videos = [bench.video("v.mp4", 3 if "short_side" in changes else 40)]
    (ours,), (theirs,) = bench.shards(videos, "cpu", 8, **changes), bench.shards(videos, "gpu", 8, GPU, **changes)
    assert lowest_cosine(ours, theirs) > 0.999


def test_a_gpu_that_runs_out_of_memory_loses_nothing(bench, gpu, i3d_weights):
    videos, i3d = [bench.video("v.mp4", 40)], {"features": "i3d"} | i3d_weights
    (roomy,) = bench.shards(videos, "roomy", 4, GPU, **i3d)
    torch.cuda.empty_cache()
    before = torch.cuda.memory_stats()["num_ooms"]
    torch.cuda.set_per_process_memory_fraction(2e9 / torch.cuda.mem_get_info()[1])
    try:
        (tight,) = bench.shards(videos, "tight", 4, GPU, **i3d)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.cuda.memory_stats()["num_ooms"] > before
    assert lowest_cosine(roomy, tight) > 0.999
