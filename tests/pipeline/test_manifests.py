import codecs
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.errors import UserError
from pipeline.manifests.check import checked_dataset
from pipeline.manifests.dataset import Problems
from pipeline.manifests.manifest import open_manifest
from pipeline.manifests.spreadsheet import Clock
from tests.support.cli import wtalc
from tests.support.videos import numbered, write

VIDEOS = "video,split,labels\nclips/a.mp4,train,jump\nclips/b.mp4,train,café\nclips/c.mp4,test,café\n"
SEGMENTS = "video,label,start,end\nclips/c.mp4,café,0.5,62.5\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, name in enumerate("abcd"):
        write(tmp_path / "data" / "clips" / f"{name}.mp4", [numbered(number)])
    (tmp_path / "data" / "videos.csv").write_text(VIDEOS)
    (tmp_path / "data" / "segments.csv").write_text(SEGMENTS)
    return tmp_path / "data"


def read(**config):
    dataset = open_manifest({"dataset": "data"} | config).read(problems := Problems())
    problems.raise_if_any()
    return [(entry.name, entry.split, entry.labels) for entry in dataset.entries], dataset.segments


def problems(**config):
    with pytest.raises(UserError) as raised:
        checked_dataset(open_manifest({"dataset": "data"} | config))
    return str(raised.value)


AS_SAVED = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".5", ",5"),
    "quoted decimal commas": lambda text: text.replace("0.5", '"0,5"').replace("62.5", '"62,5"'),
    "tabs": lambda text: text.replace(",", "\t"),
    "byte-order mark": lambda text: codecs.BOM_UTF8 + text.encode(),
    "UTF-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "decomposed accents": lambda text: text.replace("é", "e\u0301"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "letter case": lambda text: (
        text.replace("video,", "Video,").replace("label", "LABEL").replace("train", "Train").replace("test", "TEST")
    ),
    "stray spaces": lambda text: text.replace(",", " , ").replace("\n", "\xa0\n "),
    "empty rows": lambda text: text.replace("\n", "\n\n,,\n"),
    "a title": lambda text: "My videos,,\n\n" + text,
    "Excel's sep line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "extra columns": lambda text: "".join(f"note,{line},more\n" for line in text.splitlines()),
    "clock times": lambda text: text.replace("62.5", "1:02.5").replace("0.5", "0:00:00.5"),
    "Windows paths": lambda text: text.replace("clips/", ".\\clips\\"),
}


@pytest.mark.parametrize("save", AS_SAVED.values(), ids=AS_SAVED)
def test_tables_as_people_save_them(folder, save):
    for name, text in (("videos.csv", VIDEOS), ("segments.csv", SEGMENTS)):
        saved = save(text)
        (folder / name).write_bytes(saved if isinstance(saved, bytes) else saved.encode())
    entries = [
        ("clips/a.mp4", "train", ["jump"]),
        ("clips/b.mp4", "train", ["café"]),
        ("clips/c.mp4", "test", ["café"]),
    ]
    assert read() == (entries, [("clips/c.mp4", "café", 0.5, 62.5)])


def test_ids_and_labels_stay_text(folder):
    names = ["007", "1e5", "NA", "-abc"]
    for name, clip in zip(names, "abcd", strict=True):
        (folder / "clips" / f"{clip}.mp4").rename(folder / "clips" / f"{name}.mp4")
    (folder / "videos.csv").write_text("video,split,labels\n" + "".join(f"{name},train,{name}\n" for name in names))
    (folder / "segments.csv").unlink()
    entries = checked_dataset(open_manifest({"dataset": "data"})).entries
    assert [(e.name, e.labels, e.path) for e in entries] == [(n, [n], f"data/clips/{n}.mp4") for n in sorted(names)]


def test_one_stem_in_two_folders(folder):
    (folder / "more").mkdir()
    (folder / "clips" / "d.mp4").rename(folder / "more" / "a.mp4")
    (folder / "videos.csv").write_text(VIDEOS + "more/a.mp4,test,jump\n")
    assert len({entry.content_id for entry in checked_dataset(open_manifest({"dataset": "data"})).entries}) == 4
    (folder / "videos.csv").write_text(VIDEOS.replace("clips/a.mp4", "a"))
    assert "fits 'a' as well" in problems()


@given(st.integers(0, 200_000), st.sampled_from(".,"))
def test_times(centiseconds, mark):
    seconds = centiseconds / 100
    for cell in (
        f"{seconds:.2f}",
        f"{seconds // 60:.0f}:{seconds % 60:05.2f}",
        f"0:{seconds // 60:02.0f}:{seconds % 60:05.2f}",
    ):
        assert Clock([]).seconds(cell.replace(".", mark)) == pytest.approx(seconds)


def test_a_time_that_may_be_a_thousand():
    assert Clock(["1,234", "0,5"]).seconds("1,234") == 1.234
    assert Clock([]).seconds("1,234.5") == 1234.5
    with pytest.raises(ValueError, match="a decimal or a thousand"):
        Clock(["1,234", "0.5"]).seconds("1,234")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("clips/a.mp4,test,jump", "clips/a.mp4 is listed twice (also at data/videos.csv:2)"),
        ("copy.mp4,test,jump", "same content as the training video clips/a.mp4"),
        ("clips/d.mp4,train,Jump", "'Jump' and 'jump' (data/videos.csv:2) differ only in case"),
        ("clips/d.mp4,test,jumps", "no training video is tagged 'jumps'; add some, or did you mean 'jump'?"),
        ("clips/d.mp4,train,", "has no tag; tag it, or write `background`"),
        ("clips/d.mp4,valid,jump", "unknown split 'valid'"),
        ("clips/d.mp4,train,jump,café", "more cells than the header"),
        ('clips/d.mp4,train,"jump, café"', "looks like several tags"),
        ("clips/d.mp4,train,jump;background", "remove `background`"),
        ("clips/gone.mp4,train,jump", "gone.mp4: the file does not exist"),
        ("empty.mp4,train,jump", "empty.mp4: the file is empty"),
    ],
)
def test_a_problem_has_its_file_line_and_cause(folder, row, message):
    shutil.copy(folder / "clips" / "a.mp4", folder / "copy.mp4")
    (folder / "empty.mp4").touch()
    (folder / "videos.csv").write_text(f"{VIDEOS}{row}\n")
    (line,) = [line for line in problems().splitlines() if message in line]
    assert line.startswith("  data/videos.csv:5: ")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("Cage study;\nVideo;Tags\na;jump\n", "videos.csv:2: the header lacks split;"),
        ("file,split,behaviours\n", "videos.csv:1: the header lacks video, labels;"),
        ("clips/a.mp4,train,jump\n", "videos.csv:1: no row names the columns video, split, labels"),
    ],
)
def test_a_missing_column_is_named(folder, table, message):
    (folder / "videos.csv").write_text(table)
    assert message in problems()


def test_every_problem_is_reported_at_once(folder):
    (folder / "videos.csv").write_text(f"{VIDEOS}gone.mp4,train,jump\nclips/d.mp4,nowhere,jump\n")
    (folder / "segments.csv").write_text(
        f"{SEGMENTS}clips/c.mp4,café,5,2\nclips/c.mp4,café,soon,2\nother.mp4,café,1,2\n"
    )
    report = wtalc("check", "data", status=1)
    assert report.stdout == ""
    assert all(
        f"{where}: " in report.stderr
        for where in ("videos.csv:5", "videos.csv:6", "segments.csv:3", "segments.csv:4", "segments.csv:5")
    )


def test_one_class_needs_background_videos(folder):
    (folder / "videos.csv").write_text(VIDEOS.replace("jump", "café"))
    assert "tagged `background`" in problems()
    (folder / "videos.csv").write_text(VIDEOS.replace("jump", "Background"))
    assert checked_dataset(open_manifest({"dataset": "data"})).classes == ["café"]


def test_a_segment_past_the_end_is_reported_and_kept(folder):
    report = wtalc("check", "data")
    assert "end after their video does, and are scored as given: clips/c.mp4" in report.stderr
    assert report.stdout == "data: 3 videos (2 train, 1 test), 0.0 minutes, 2 classes, 1 test segments\n"


def test_a_yaml_manifest_points_at_tables_and_carries_settings(folder):
    (folder / "videos.csv").rename(folder / "tags.csv")
    (folder.parent / "datasets").mkdir()
    (folder.parent / "datasets" / "mine.yaml").write_text(
        "data: ../data\nvideos: tags.csv\nsettings: {steps: 7, margin: 0.1}\n"
    )
    manifest = open_manifest({"dataset": "mine", "steps": 9})
    assert (manifest.name, manifest.settings.steps, manifest.settings.margin) == ("mine", 9, 0.1)
    assert len(checked_dataset(manifest).entries) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("settings: {stepz: 3}", "unknown setting 'stepz'; did you mean 'steps'?"),
        ("setings: {}", "unknown key 'setings'; did you mean 'settings'?"),
        ("settings: {dropout: 2}", "dropout=2"),
        ("format: thumos", "did you mean 'thumos14'?"),
        ("version: 2", "needs a newer wtalc"),
        ("data: a\ndata: b", "manifest.yaml:2: it is not valid YAML: the key 'data' is there twice"),
        ("data: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("data: nowhere", "the data folder does not exist"),
    ],
)
def test_faults_in_a_yaml_manifest(folder, text, message):
    (folder / "manifest.yaml").write_text(text)
    assert message in problems()
