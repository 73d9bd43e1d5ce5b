"""What a change does and does not run again."""

import json
import os
import shutil

import pytest

from tests.support.project import BIN, ROOT, jobs_in
from tests.support.videos import drifting, write

NOTHING = "Nothing to be done"
AFTER_TRAINING = ["all", "detect", "evaluate", "report_page"]


@pytest.fixture
def done(trained, tmp_path):
    """A finished project, moved to another folder with new inodes."""
    return trained.copy_to(tmp_path / "moved {it's} $here")


def test_the_outputs(trained):
    metrics = trained.read("metrics.json")
    assert (metrics["protocol"], metrics["average_map"], metrics["classification_map"]) == ("activitynet", 100, 100)
    assert list(metrics["detection_map"]) == ["0.1", "0.2", "0.3", "0.4", "0.5", "0.6", "0.7"]
    assert metrics["whole_video_baseline"]["average_map"] == pytest.approx(300 / 7)
    (found,) = trained.read("detections.json")["results"]["videos/test6.mp4"]
    assert (found["label"], found["segment"]) == ("right", pytest.approx([2.56, 5.12], abs=0.1))
    assert trained.read("classes.json")["videos/test6.mp4"]["right"] > 0.8
    assert list(trained.results.glob("seed0/tensorboard/events*"))


def test_moving_touching_reordering_and_forgetting_run_nothing(done):
    shutil.rmtree(done.folder / ".snakemake")
    for video in done.data.glob("videos/*"):
        video.touch()
    header, *rows = (done.data / "videos.csv").read_text().splitlines()
    (done.data / "videos.csv").write_text("\n".join([header, *reversed(rows)]))
    assert set(jobs_in(done.run())) <= {"all", "report_page"}  # the page links to the videos
    assert NOTHING in done.run()
    (done.folder / "results").rename(done.folder / "elsewhere")
    assert set(jobs_in(done.run(results="elsewhere"))) <= {"all", "report_page"}


def test_settings_run_only_what_follows_from_them(done):
    shards, model = done.shards(), done.model.read_bytes()
    shutil.rmtree(done.folder / ".snakemake")
    assert jobs_in(done.run(ious=[0.55])) == ["all", "evaluate", "report_page"]
    assert list(done.read("metrics.json")["detection_map"]) == ["0.55"]
    assert jobs_in(done.run(segment_threshold=0.4)) == AFTER_TRAINING
    assert jobs_in(done.run(steps=5)) == [*AFTER_TRAINING, "train"]
    assert done.model.read_bytes() != model
    assert done.shards() == shards


def test_retagging_retrains_and_extracts_nothing(done):
    done.edit("videos.csv", "train0.mp4,train,right", "train0.mp4,train,right;down")
    assert jobs_in(done.run()) == [*AFTER_TRAINING, "train"]


def test_new_replaced_deleted_and_damaged_each_cost_one_shard(done):
    before = done.shards()
    index = json.loads((done.results.parent / "shards.json").read_text())["shards"]
    deleted, damaged = (done.results.parent / index[f"videos/train{n}.mp4"] for n in (1, 2))
    deleted.unlink()
    damaged.write_bytes(damaged.read_bytes()[:-8] + b"\1" * 8)
    os.utime(write(done.data / "videos" / "train0.mp4", drifting([("right", 1, 3)], 5, 40)), (0, 0))
    write(done.data / "new.mp4", drifting([("down", 1.28, 3.2)], 5, 41))
    done.edit("videos.csv", "labels\n", "labels\nnew.mp4,predict,\n")
    done.run()
    after = done.shards()
    assert len([name for name in after if after[name] != before.get(name)]) == 4
    assert [found["label"] for found in done.read("findings.json")["results"]["new.mp4"]] == ["down"]
    assert done.read("metrics.json")["average_map"] == 100


def test_another_data_set_shares_the_shards_and_needs_no_test_split(done):
    other = shutil.copytree(done.data, done.folder / "datasets" / "other")
    (other / "segments.csv").unlink()
    (other / "videos.csv").write_text((other / "videos.csv").read_text().replace(",test,", ",train,"))
    assert "extract" not in jobs_in(done.run(dataset="other", method="wtalc_plus", plus_learning_rate=0.01))
    table = (done.folder / "results/other/tiny/wtalc_plus/seed0/findings.csv").read_text()
    assert all(f"videos/train{n}.mp4" in table for n in range(6))  # the training videos get their times


def test_without_segments_there_is_still_classification(done):
    (done.data / "segments.csv").unlink()
    assert "Classification mAP (%): 100.0" in done.run()
    assert done.read("metrics.json")["average_map"] is None


def test_kept_flow_gives_the_streaming_shards_and_serves_another_recipe(done):
    streamed = {path.name: path.read_bytes() for path in done.store.glob("tiny-*/??/*.safetensors")}
    log = done.run("features", keep_flow=True, store="staged", job_minutes=0.6)
    assert jobs_in(log).count("flow") == 2
    assert "shards.json names each video's shard" in log
    assert {path.name: path.read_bytes() for path in done.folder.glob("staged/tiny-*/??/*.safetensors")} == streamed
    planned = done.run("features", "--dry-run", keep_flow=True, store="staged", stride=8)
    assert "rule extract" in planned
    assert "rule flow" not in planned


def test_without_a_data_set_it_lists_the_manifests(trained):
    log = trained.run(dataset="", succeeds=False)
    assert all(word in log for word in ("drift", "thumos14_101", "snakemake -j 2 --config dataset=NAME"))


def test_a_wrong_setting_or_weights_file_is_one_clear_message(done):
    assert "unknown setting 'seed'; did you mean 'seeds'?" in done.run(seed=1, succeeds=False)
    log = done.run(weights_rgb=done.data / "videos.csv", succeeds=False)
    assert "videos.csv: it is not a whole PyTorch or safetensors file" in log
    assert "rule extract" not in log


def test_the_shipped_profiles_set_the_device(trained):
    for profile, gpus in (("local", 0), ("gpu", 1)):
        assert f"gpu={gpus}" in trained.run("--dry-run", "--profile", ROOT / "profiles" / profile, seeds=[7])


def test_as_a_module_and_with_snakemakes_own_report(done):
    (done.folder / "Snakefile").write_text(
        f"module wtalc:\n    snakefile: {str(ROOT / 'Snakefile')!r}\n"
        "    config: {'dataset': 'drift', 'ious': [0.5]}\n\n"
        "use rule * from wtalc as wtalc_*\n\n"
        "rule mine:\n    input: rules.wtalc_all.input\n    output: 'copy.html'\n    shell: 'cp {input:q} {output}'\n"
    )
    done.call([BIN / "snakemake", "mine", "-j2"])
    assert "Detection mAP" in (done.folder / "copy.html").read_text()
    assert list(done.read("metrics.json")["detection_map"]) == ["0.5"]
    done.run("--report", "snakemake.html", ious=[0.5])
    assert "report.html" in (done.folder / "snakemake.html").read_text()


def test_snakemakes_linter_passes(trained):
    assert "in a good condition" in trained.run("--lint")
