import json
import shutil

import cv2
import numpy as np
import pytest
import yaml

from extractors import load_shard
from pipeline import Localizer
from pipeline.cli import main
from pipeline.commands.run import snakemake_command
from pipeline.errors import UserError
from pipeline.manifests.check import checked_dataset
from pipeline.manifests.manifest import open_manifest
from pipeline.shipped import SHIPPED
from tests.support.cli import wtalc
from tests.support.videos import drifting, numbered, write


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", main.commands)
def test_help_has_an_example(name):
    assert f"  wtalc {name}" in wtalc(name, "--help").stdout.partition("Example")[2]


def test_extract_keeps_the_good_videos_and_names_the_bad(tmp_path, trained):
    write(tmp_path / "in" / "good.mp4", drifting([], 2, 0))
    (tmp_path / "in" / "bad.mp4").write_text("<html>")
    result = wtalc("extract", "in", "--out", "out", "--stride", 8, *trained.backbone, status=1)
    video, shard = result.stdout.split()
    assert (video, load_shard(shard).rgb.shape) == ("in/good.mp4", (5, 12))
    assert "in/bad.mp4: it is a web page" in result.stderr
    facts = yaml.safe_load(wtalc("inspect", shard).stdout)
    assert (facts["kind"], facts["rows"], facts["timing"]["stride_seconds"]) == ("shard", 5, 0.32)


def test_localize_gives_a_short_table_and_reuses_shards(tmp_path, trained):
    write(tmp_path / "new" / "busy.mp4", drifting([("down", 1.28, 3.84), ("right", 6.4, 8.32)], 10, 50))
    write(tmp_path / "new" / "idle.mp4", drifting([], 6, 51))
    write(tmp_path / "new" / "untagged.mp4", drifting([("left", 1, 4)], 6, 52))
    words = "localize", "new", "--model", trained.model, "--store", "store", "--out", "out"
    result = wtalc(*words, *trained.backbone)
    header, _, *rows = [line.split() for line in result.stdout.splitlines()]
    assert header == ["video", "activity", "start", "end", "confidence"]
    assert [row[:2] for row in rows] == [["new/busy.mp4", "down"], ["new/busy.mp4", "right"]]
    assert np.array(rows)[:, 2:4].astype(float) == pytest.approx(np.array([[1.28, 3.84], [6.4, 8.32]]), abs=0.15)
    assert "new/idle.mp4: none of" in result.stderr
    assert [
        len(found) for found in json.loads((tmp_path / "out" / "detections.json").read_text())["results"].values()
    ] == [2, 0, 0]
    assert wtalc(*words).stdout == result.stdout  # it needs no weights now
    assert len(wtalc(*words, "--all").stdout.splitlines()) >= 4


def test_python_takes_a_video_a_shard_or_features(trained):
    localizer, video = Localizer(trained.model), trained.data / "videos" / "test7.mp4"
    (found,) = localizer.localize(video).detections
    assert (found.label, found.start, found.end) == (
        "down",
        pytest.approx(3.2, abs=0.15),
        pytest.approx(5.76, abs=0.15),
    )
    (shard,) = localizer.shards([video])
    assert (
        localizer.localize(shard).detections
        == localizer.localize_features(load_shard(shard).joined).detections
        == [found]
    )


def test_features_and_weights_that_do_not_belong_are_refused(tmp_path, trained):
    video = write(tmp_path / "v.mp4", drifting([], 1, 0))
    shard = wtalc("extract", video, "--out", "out", "--stride", 8, *trained.backbone).stdout.split()[1]
    with pytest.raises(UserError, match="stride is 8, not 16"):
        Localizer(trained.model).localize(shard)
    swapped = f"--weights-rgb={trained.data / 'flow.safetensors'}"
    assert (
        "is not the rgb weights file"
        in wtalc("localize", video, "--model", trained.model, *trained.backbone, swapped, status=1).stderr
    )


def test_a_model_never_runs_a_file_that_it_names(tmp_path, trained):
    video = write(tmp_path / "v.mp4", drifting([], 1, 77))
    error = trained.wtalc("localize", video, "--model", trained.model, f"--store={tmp_path}", succeeds=False).stderr
    assert "the file tiny.py; name it, unchanged, with --features" in error


def test_inspect_a_video_and_a_model(tmp_path, trained):
    video = write(tmp_path / "v.mp4", drifting([("right", 1, 9)], 2, 0))
    facts = yaml.safe_load(wtalc("inspect", video, "--picture", "flow.png", "--at", 1).stdout)
    assert (facts["stored_as"], facts["read_as"]) == ("h264, 64x48, yuv420p", "upright RGB, 341x256, 25 fps")
    blue, green, red = np.median(cv2.imread("flow.png")[:256, 341:], axis=(0, 1))
    assert red > 200 > 60 > max(blue, green)  # rightwards is red
    assert "before --at 9" in wtalc("inspect", video, "--at", 9, status=1).stderr
    assert yaml.safe_load(wtalc("inspect", trained.model).stdout)["classes"] == ["down", "right"]


def test_init_takes_tags_and_splits_from_folders(tmp_path):
    names = ["=sum/a.mp4", "Train/run/b.MP4", "test/run/c.mp4", "d.mp4"]
    for number, name in enumerate(names):
        write(tmp_path / "my clips" / name, [numbered(number)], format="mp4")
    wtalc("init", "my clips")
    entries = checked_dataset(open_manifest({"dataset": "my clips"})).entries
    expected = [("train", ["=sum"]), ("train", ["run"]), ("test", ["run"]), ("predict", None)]
    assert {entry.name: (entry.split, entry.labels) for entry in entries} == dict(zip(names, expected, strict=True))
    assert '"=' not in (tmp_path / "datasets" / "my clips" / "videos.csv").read_text()
    assert "exists already" in wtalc("init", "my clips", status=1).stderr


def test_run_knows_the_shipped_profiles():
    assert snakemake_command(["--profile=slurm"])[-2:] == ["--profile", str(SHIPPED / "profiles" / "slurm")]
    assert "--cores=all" in snakemake_command(["--config", "dataset=x"])
    assert "--cores=all" not in snakemake_command(["-j4"])


def test_prune_asks_and_keeps_what_a_manifest_lists(tmp_path, trained):
    project = trained.copy_to(tmp_path)
    shutil.rmtree(project.store / ".users")
    project.run("features")
    project.edit("videos.csv", "videos/train0.mp4,train,right\n", "")
    before = project.shards()
    assert "Delete 2 files" in wtalc("store", "--prune", input="n\n", status=1).stderr
    assert project.shards() == before
    wtalc("store", "--prune", input="y\n")
    assert len(project.shards()) == len(before) - 1
    assert "Nothing to be done" in project.run("features")
    (recipe,) = project.store.glob("tiny-*")
    wtalc("store", "--prune", "--yes", "--recipe", recipe.name)
    assert not recipe.exists()
