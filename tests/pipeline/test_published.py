"""Features that someone else extracted."""

import json

import numpy as np
import pytest

from extractors import load_shard
from pipeline.errors import UserError
from pipeline.manifests.dataset import Entry
from pipeline.manifests.published import Published, load_array
from tests.support.cli import wtalc
from tests.support.project import SECONDS


def imported(folder, layout, name="v", duration=None, **keys):
    path = folder / "features.npy" if layout == "joint" else folder
    published = Published(layout=layout, path=path, names=folder / "videoname.npy", **{"widths": (12, 12)} | keys)
    return next(published.shards([Entry(name, "test", [], "", duration, path=f"{name}.npy")]))


@pytest.mark.parametrize("layout", ["streams", "single", "joint"])
def test_shards_export_to_each_layout_and_come_back(tmp_path, trained, layout):
    index = trained.results.parent / "shards.json"
    wtalc("export-features", index, "--layout", layout, "--out", tmp_path)
    original = load_shard(index.parent / json.loads(index.read_text())["shards"]["videos/test7.mp4"])
    shard = imported(tmp_path, layout, "test7", rows_per_second=25 / 16)
    assert np.array_equal(shard.rgb, original.rgb)
    assert np.array_equal(shard.flow, original.flow)
    assert list(shard.timing.model_dump().values()) == pytest.approx([0.64, 0.64, SECONDS])


def streams(folder, rgb, flow):
    for name, array in (("rgb", rgb), ("flow", flow)):
        (folder / name).mkdir(exist_ok=True)
        np.save(folder / name / "v.npy", array)
    return imported(folder, "streams", duration=64)


def test_one_spare_row_is_trimmed_and_rows_share_the_duration(tmp_path):
    shard = streams(tmp_path, np.ones((33, 12)), np.ones((32, 12), np.float16))
    assert (shard.joined.shape, shard.timing.stride_seconds) == ((32, 24), 2)


@pytest.mark.parametrize(
    ("rgb", "cause"),
    [
        (np.ones((9, 12)), "9 RGB rows but 5 flow rows"),
        (np.ones((5, 13)), "[5, 13], not numbers [rows, 12]"),
        (np.full((5, 12), np.nan), "NaN"),
    ],
)
def test_faulty_features_are_named(tmp_path, rgb, cause):
    assert cause in str(streams(tmp_path, rgb, np.ones((5, 12))))


def test_a_pickled_array_runs_nothing(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    np.save(tmp_path / "a.npy", np.array([Touch()], object))
    with pytest.raises(UserError, match="is not run"):
        load_array(tmp_path / "a.npy")
    assert not (tmp_path / "ran").exists()


def test_the_authors_own_pickles_open(shared):
    folder = shared / "thumos14" / "Thumos14reduced-Annotations"
    assert load_array(folder / "videoname.npy").astype(str)[0] == "video_validation_0000051"
    assert len(load_array(folder / "segments.npy")) == 412
