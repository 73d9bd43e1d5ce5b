"""After each fault, the same command ends with an unbroken run's results, and makes no finished shard again."""

import contextlib
import os
import random
import signal
import subprocess
import time

from filelock import FileLock

from tests.conftest import missing
from tests.support.videos import drifting, write


def hear_ctrl_c():
    """A shell makes its background jobs ignore it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@contextlib.contextmanager
def running(project, *words, **settings):
    with (project.folder / "log").open("w") as log:
        process = subprocess.Popen(
            project.command(*words, **settings),
            cwd=project.folder,
            stdout=log,
            stderr=log,
            start_new_session=True,
            preexec_fn=hear_ctrl_c,
        )
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None
        time.sleep(0.002)


def assert_finished_as_unbroken(project, trained, finished):
    assert finished.items() <= project.shards().items()
    assert project.model.read_bytes() == trained.model.read_bytes()
    assert project.read("detections.json") == trained.read("detections.json")


def test_kills_and_ctrl_c(project, trained):
    moments = [
        (signal.SIGKILL, lambda: len(project.shards()) >= 1),
        (signal.SIGINT, lambda: len(project.shards()) > len(finished)),
        (signal.SIGKILL, lambda: list(project.results.glob("seed0/checkpoint-*"))),
    ]
    finished, chance = {}, random.Random(0)
    for kind, moment in moments:
        with running(project, checkpoint_seconds=0) as process:
            wait_for(moment, process)
            time.sleep(chance.uniform(0, 0.05))
            os.killpg(process.pid, kind)
            assert process.wait(60)
        assert "Traceback" not in (project.folder / "log").read_text()
        assert finished.items() <= project.shards().items()
        finished = project.shards()
    assert "resuming from step" in project.run(checkpoint_seconds=0)
    assert_finished_as_unbroken(project, trained, finished)


def test_two_runs_on_one_store(project):
    seen = {}
    with (
        running(project, "features", "--nolock") as first,
        running(project, "features", results="other", store=project.store) as second,
    ):
        while first.poll() is None or second.poll() is None:
            seen = project.shards() | seen
            time.sleep(0.005)
        assert (first.wait(), second.wait()) == (0, 0)
    assert len(project.shards()) == 8
    assert seen.items() <= project.shards().items()


def test_a_full_disk(project, trained):
    namespace = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*namespace, "true"]).returncode:
        missing("no mount namespace can be made")
    project.store.mkdir(parents=True)
    listing = "find results/features -name '*.safetensors' -printf '%i %T@ %f\\n'"
    script = f"""set -e
        mount -t tmpfs -o size=64k small results/features
        if "$@" 2> full.log; then exit 1; fi
        {listing} > before
        mount -o remount,size=10m results/features
        "$@"
        {listing} > after"""
    project.call([*namespace, "sh", "-c", script, "sh", *project.command()])
    log, before, after = ((project.folder / name).read_text() for name in ("full.log", "before", "after"))
    assert "No space left on device" in log
    assert "Traceback" not in log
    assert set() < set(before.splitlines()) < set(after.splitlines())
    assert_finished_as_unbroken(project, trained, {})


def test_a_bad_video_stops_training_until_it_is_excluded(project):
    # Its first frames are sound, so only extraction finds the fault.
    content = write(
        path := project.data / "bad.mp4", drifting([("down", 0, 99)], 20, 9), muxer={"movflags": "faststart"}
    ).read_bytes()
    path.write_bytes(content[: len(content) * 2 // 3].ljust(len(content), b"\0"))
    project.edit("videos.csv", "labels\n", "labels\nbad.mp4,train,down\n")
    log = project.run(succeeds=False)
    assert "videos.csv:2: datasets/drift/bad.mp4: " in log
    assert "exclude=results/drift/bad_videos.txt" in log
    assert (len(shards := project.shards()), project.model.exists()) == (8, False)
    project.run(exclude="results/drift/bad_videos.txt")
    assert project.shards() == shards
    assert "Left out (excluded by the user): 1 videos, bad.mp4" in (project.results / "report.html").read_text()


def test_a_second_run_on_one_results_folder_waits(trained, tmp_path):
    project = trained.copy_to(tmp_path)
    with FileLock(project.results / ".jobs" / "run.lock") as lock, running(project) as process:
        wait_for(lambda: "waiting for it" in (project.folder / "log").read_text(), process)
        lock.release()
        assert process.wait(120) == 0
