"""Each shipped manifest, on a few rendered videos under their real names, and the paper's experiments."""

import json
import shutil

import pytest

from pipeline.manifests.dataset import Problems
from pipeline.manifests.manifest import open_manifest
from tests.support.project import TRAINING, Project, tiny_backbone
from tests.support.videos import drifting, write


def render(name, data, path_of):
    """Two training videos and one test video for each of two classes."""
    dataset = open_manifest({"dataset": name, "data": data}).read(Problems())
    timed = {segment[0] for segment in dataset.segments}
    plain = [entry for entry in dataset.entries if len(entry.labels or ()) == 1 and entry.name in timed]
    labels, chosen = sorted({entry.labels[0] for entry in plain})[:2], []
    for label, direction in zip(labels, ("right", "down"), strict=True):
        for split, count in (("train", 2), ("test", 1)):
            for entry in [entry for entry in plain if entry.labels == [label] and entry.split == split][:count]:
                chosen.append(entry)
                write(data / path_of(entry, len(chosen)), drifting([(direction, 1, 3)], 4, len(chosen)))
    return chosen


def run(tmp_path, name, chosen, *words, **settings):
    log = Project(tmp_path).run(
        *words, dataset=name, data="data", **tiny_backbone(tmp_path) | TRAINING | {"steps": 20} | settings
    )
    home = tmp_path / "results" / name / "tiny" / "wtalc"
    found = json.loads((home / "seed0" / "detections.json").read_text())["results"]
    assert sorted(found) == sorted(entry.name for entry in chosen if entry.split == "test")
    assert "Left out (its file is missing)" in log
    return home, log, json.loads((home / "seed0" / "metrics.json").read_text())


@pytest.mark.parametrize("name", ["thumos14", "thumos14_101"])
def test_thumos14(shared, tmp_path, name):
    shutil.copytree(shared / "thumos14", tmp_path / "data", copy_function=shutil.copyfile)
    chosen = render(
        name,
        tmp_path / "data",
        lambda entry, _: f"{'validation' if entry.split == 'train' else 'TH14_test_set_mp4'}/{entry.name}.mp4",
    )
    refusal = Project(tmp_path).run(dataset=name, data="data", succeeds=False)
    assert "the file does not exist" in refusal  # Thumos14 is whole, so a missing video is the user's to explain
    _, log, metrics = run(tmp_path, name, chosen, dataset_options={"missing": "leave_out"})
    assert "set of 212 test videos" in log
    assert len(metrics["detection_map"]) == 7


def activitynet_files(entry, number):
    return f"videos/{'v_' * (number % 2)}{entry.name}.{('mp4', 'mkv')[number % 3 == 0]}"


def test_activitynet12(shared, tmp_path):
    shutil.copytree(shared / "activitynet", tmp_path / "data", copy_function=shutil.copyfile)
    _, log, metrics = run(tmp_path, "activitynet12", render("activitynet12", tmp_path / "data", activitynet_files))
    assert "2196 are test videos; their segments are not scored" in log
    assert list(metrics["detection_map"])[:2] == ["0.5", "0.55"]


def test_activitynet13_and_the_experiments(tmp_path):
    subsets = ["training"] * 4 + ["validation"] * 4
    annotations = [[{"label": ("Sumo", "Zumba")[n % 2], "segment": [1, 3]}] for n in range(8)]
    database = {
        f"-id{n}": {"subset": subset, "duration": 4, "annotations": annotations[n]} for n, subset in enumerate(subsets)
    }
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "activity_net.v1-3.min.json").write_text(
        json.dumps({"database": database | {"x": {"subset": "testing"}}})
    )
    chosen = render("activitynet13", tmp_path / "data", activitynet_files)
    options = {"missing": "score_as_missed", "paper": {"detection": {"Theirs": {"0.5": 37.0}}}}
    home, log, metrics = run(
        tmp_path,
        "activitynet13",
        chosen,
        "all",
        "experiments",
        "--set-threads",
        "train=1",
        "detect=1",
        dataset_options=options,
        steps=60,
        smooth_rows=0,
    )
    assert "their segments count as missed" in log
    assert metrics["detection_map"]["0.5"] == 50  # half the validation videos are gone
    variants = json.loads((home / "experiments" / "comparison.json").read_text())["variants"]
    assert variants["mil"] == variants["mil_weight_1.0"] != variants["mil_casl"]
    page = (home / "experiments" / "comparison.html").read_text()
    assert all(
        text in page
        for text in ("Theirs (the paper)", "wtalc protocol", "Figure 3a", "training time against the crop length")
    )
