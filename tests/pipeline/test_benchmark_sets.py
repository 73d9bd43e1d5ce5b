"""Thumos14 and ActivityNet: their real annotation files, and the values that the official tools give."""

import json
import sys

import pytest

from pipeline.manifests.dataset import Problems
from pipeline.manifests.manifest import open_manifest
from tests.support.cli import wtalc
from tests.support.project import Project

PMIL = {
    "thumos14/test_annotations": [68.333, 62.407, 53.600, 44.028, 33.481, 22.918, 12.233],
    "thumos14/basnet_gt.json": [69.091, 63.128, 54.245, 44.589, 33.944, 23.280, 12.466],
}


def read(name, data, **options):
    dataset = open_manifest({"dataset": name, "data": data, "dataset_options": options}).read(problems := Problems())
    assert problems == []
    return dataset


def segments_in(dataset, split):
    names = {entry.name for entry in dataset.split(split)}
    return sum(segment[0] in names for segment in dataset.segments)


def test_thumos14_counts(shared):
    dataset = read("thumos14", shared / "thumos14", test_videos=213)
    assert [len(dataset.split(split)) for split in ("train", "test")] == [200, 213]
    assert [segments_in(dataset, split) for split in ("train", "test")] == [3007, 3358]
    assert len(dataset.classes) == 20
    cliff_dives = {(video, *times) for video, label, *times in dataset.segments if label == "CliffDiving"}
    assert cliff_dives & {(video, *times) for video, label, *times in dataset.segments if label == "Diving"}


@pytest.mark.parametrize(("count", "absent"), [(212, ["1292"]), (210, ["0270", "1292", "1496"])])
def test_the_choice_of_test_videos_is_printed(shared, count, absent):
    dataset = read("thumos14", shared / "thumos14", test_videos=count)
    assert len(dataset.split("test")) == count
    assert all(f"video_test_000{number}" in dataset.notes[-1] for number in absent)
    assert not {entry.name[-4:] for entry in dataset.split("test")} & set(absent)


def test_thumos14_with_101_classes(shared):
    dataset = read("thumos14_101", shared / "thumos14")
    assert [len(dataset.split("train")), len(dataset.split("test")), len(dataset.classes)] == [1010, 1574, 101]
    assert sum(entry.timed for entry in dataset.split("test")) == 212
    assert any(entry.labels == [] for entry in dataset.split("test"))


def test_activitynet_counts(shared):
    dataset = read("activitynet12", shared / "activitynet")
    assert [len(dataset.split("train")), len(dataset.split("test")), len(dataset.classes)] == [4441, 2198, 100]


def scored(*words):
    return json.loads(wtalc("evaluate", *words, "--json").stdout)


@pytest.mark.parametrize(("iou", "expected"), [("0.1", 47.7186), ("0.3", 36.2761), ("0.5", 18.9701)])
def test_the_thumos14_protocol_matches_the_official_kit(shared, iou, expected):
    found = scored(
        shared / "detections" / f"scnn_iou{iou}.txt",
        "--truth",
        shared / "thumos14" / "test_annotations",
        "--protocol",
        "thumos14",
        "--iou",
        iou,
    )
    assert (found["protocol"], found["detection_map"]) == ("thumos14", {iou: pytest.approx(expected, abs=0.001)})


@pytest.mark.parametrize("truth", PMIL)
def test_the_activitynet_protocol_matches_the_official_script(shared, truth):
    found = scored(shared / "detections" / "pmil_test.json", "--truth", shared / truth)
    assert list(found["detection_map"].values()) == pytest.approx(PMIL[truth], abs=0.001)
    assert len(found["class_ap"]) == 20


def test_the_wtalc_protocol_on_a_shipped_manifest(shared):
    found = scored(
        shared / "detections" / "pmil_test.json",
        "--truth",
        "thumos14",
        "--data",
        shared / "thumos14",
        "--protocol",
        "wtalc",
    )
    assert found["average_map"] == pytest.approx(42.6, abs=0.1)


@pytest.fixture
def evaluate(tmp_path):
    (tmp_path / "Jump_val.txt").write_text("v1 1.0 2.0\n")

    def call(lines, status):
        (tmp_path / "found.txt").write_text(lines)
        return wtalc("evaluate", tmp_path / "found.txt", "--truth", tmp_path, status=status)

    return call


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("v1 2 1 Jump 1", "ends before it starts: Jump in v1"),
        ("v1 1 nan Jump 1", "found.txt:1"),
        ("v1 1 2 jump 1", "unknown classes: jump"),
    ],
)
def test_bad_detections_are_refused_by_name(evaluate, lines, cause):
    assert cause in evaluate(lines, 1).stderr


def test_detections_without_truth_are_noted_on_stderr(evaluate):
    result = evaluate("v2 1 2 Jump 0.9\nv1.mp4 1 2 Jump 0.5\n", 0)
    assert "1 videos without truth count as false positives under activitynet: v2" in result.stderr
    assert result.stdout.split()[-9:] == ["mAP", *["50.0"] * 8]


def test_a_class_is_the_same_however_its_accent_is_encoded(tmp_path):
    (tmp_path / "segments.csv").write_text("video,label,start,end\nv,caf\u00e9,1,2\n")
    found = {"results": {"v": [{"label": "cafe\u0301 ", "score": 1, "segment": [1, 2]}]}}
    (tmp_path / "found.json").write_text(json.dumps(found))
    result = wtalc("evaluate", tmp_path / "found.json", "--truth", tmp_path / "segments.csv", "--json")
    assert json.loads(result.stdout)["average_map"] == 100


def test_commands_without_tensors_import_no_torch(tmp_path, trained):
    found = trained.results / "seed0" / "detections.json"
    commands = [
        ["evaluate", found, "--truth", trained.data],
        ["check", trained.data],
        ["inspect", trained.model],
        ["inspect", trained.data / "videos" / "test6.mp4"],
        ["export", found, "--format=csv", "--format=elan", "--out=out"],
        ["export-features", trained.results.parent / "shards.json", "--layout=single", "--out=out"],
        ["init", trained.data / "videos"],
        ["store", trained.store],
    ]
    calls = "".join(f"main({list(map(str, words))}, standalone_mode=False)\n" for words in commands)
    script = (
        f"import sys\nfrom pipeline.cli import main\n{calls}import pipeline.workflow\nprint('torch' in sys.modules)"
    )
    assert Project(tmp_path).call([sys.executable, "-c", script]).stdout.endswith("False\n")
