import csv
import json

import av
import pympi
import pytest
import webvtt

from extractors import read_frames
from pipeline.results import read_by_video, write_detections
from tests.support.cli import wtalc
from tests.support.videos import add_sound, counting, number_in

HOSTILE = "=1+1 <b>&é"
FOUND = {
    "a/v 1.mp4": [("jump", 0.4, 0.8, 0.9), ("jump", 0.6, 1.0, 0.5), (HOSTILE, 3661.5, 3662.0, 0.7)],
    "@quiet.mp4": [],
}


@pytest.fixture
def export(tmp_path):
    def call(name, found=FOUND, *options):
        write_detections(tmp_path / "found.json", found)
        wtalc(
            "export",
            tmp_path / "found.json",
            "--format",
            name,
            "--out",
            tmp_path / "out",
            "--videos",
            tmp_path,
            *options,
        )
        return tmp_path / "out"

    return call


def test_csv_holds_no_formula(export):
    with (export("csv", FOUND | {"@quiet.mp4": [("-x", 0, 1, 1)]}, "--min-score=0.6") / "detections.csv").open(
        encoding="utf-8-sig"
    ) as file:
        assert list(csv.reader(file)) == [
            ["video", "label", "start", "end", "confidence"],
            ["a/v 1.mp4", "jump", "0.4", "0.8", "0.9"],
            ["a/v 1.mp4", f"'{HOSTILE}", "3661.5", "3662.0", "0.7"],
            ["'@quiet.mp4", "'-x", "0.0", "1.0", "1.0"],
        ]


def test_activitynet(export):
    document = json.loads((export("activitynet") / "activitynet.json").read_text())
    assert document.keys() == {"version", "external_data", "results"}
    assert document["results"]["v 1"][0] == {"label": "jump", "score": 0.9, "segment": [0.4, 0.8]}


def test_thumos_takes_the_kits_ids_and_drops_overlaps(export, tmp_path):
    (tmp_path / "detclasslist.txt").write_text("7 jump\n9 run\n")
    out = export("thumos", {"v.mp4": FOUND["a/v 1.mp4"][:2]})
    assert (out / "thumos.txt").read_text() == "v 0.4 0.8 7 0.9\n"
    assert read_by_video(out / "thumos.txt") == {"v": [("7", 0.4, 0.8, 0.9)]}


def test_webvtt(export):
    cues = webvtt.read(export("webvtt") / "v 1.vtt")
    assert [(cue.start, cue.end) for cue in cues][::2] == [
        ("00:00:00.400", "00:00:00.800"),
        ("01:01:01.500", "01:01:02.000"),
    ]
    assert cues[2].raw_text == "=1+1 &lt;b&gt;&amp;é (0.70)"


def test_elan(export):
    document = pympi.Eaf(str(export("elan") / "v 1.eaf"))
    assert document.get_annotation_data_for_tier("jump") == [(400, 800, "jump (0.90)")]
    assert document.get_annotation_data_for_tier(HOSTILE)[0][:2] == (3_661_500, 3_662_000)


def test_fiftyone_gets_confidences_between_0_and_1(export):
    document = json.loads(
        (export("fiftyone", {"v.mp4": [("a", 1, 2, 7.0), ("b", 3, 4, -2.0)]}) / "labels.json").read_text()
    )
    first, second = document["labels"]["v"]
    assert (document["classes"], first["timestamps"]) == (["a", "b"], [1, 2])
    assert 1 > first["confidence"] > second["confidence"] > 0


def test_videos_with_one_stem_get_files_of_their_own(export):
    assert len(list(export("webvtt", {"a/v.mp4": [], "b/v.mp4": [], "../V.mkv": []}).glob("*.vtt"))) == 3


@pytest.mark.parametrize("suffix", ["mp4", "ts"])
def test_a_clip_holds_the_detections_frames_and_sound(export, tmp_path, suffix):
    counting(tmp_path / f"v.{suffix}", 350, first=lambda output: add_sound(output, 14), options={"g": "30"})
    early, late = sorted(export("clips", {f"v.{suffix}": [("../a", 0.4, 0.8, 1), ("b", 12.0, 13.0, 1)]}).iterdir())
    assert [[number_in(frame) for frame in read_frames(clip)] for clip in (early, late)] == [
        [*range(10, 20)],
        [*range(300, 325)],
    ]
    with av.open(late) as clip:
        assert sum(frame.samples / frame.rate for frame in clip.decode(audio=0)) == pytest.approx(1, abs=0.15)
