import shutil

from extractors import load_shard
from tests.support.project import TRAINING, jobs_in
from tests.support.videos import drifting, write

SMALL = {"features": "untrimmednet", "short_side": 48, "crop_size": 32, "tune_passes": 3}


def test_tuning_comes_first_and_travels_with_the_model(project, tmp_path):
    (project.data / "manifest.yaml").unlink()
    settings = SMALL | TRAINING
    assert jobs_in(project.run(**settings)).count("tune") == 1
    shard = load_shard(next(project.store.glob("untrimmednet-*/??/*.safetensors")))
    assert (shard.joined.shape, shard.timing.stride_seconds, shard.recipe.is_tuned) == ((19, 1024), 0.4, True)
    assert len(list(project.store.glob("flow-*/??/*.zip"))) == 6  # of the training videos alone

    model = shutil.copy(project.folder / "results/drift/untrimmednet/wtalc/seed0/model.safetensors", tmp_path)
    video = write(tmp_path / "new.mp4", drifting([("down", 2, 4.8)], 8, 6))
    rows = project.wtalc("localize", video, "--model", model, "--store", "elsewhere", "--all").stdout.splitlines()
    assert rows[2].split()[1] == "down"

    project.edit("segments.csv", "2.56", "2.00")
    assert "rule tune" not in project.run("--dry-run", **settings)
    assert "rule tune" not in project.run("--dry-run", **settings | {"tune_passes": 0})
    project.edit("videos.csv", "train0.mp4,train,right", "train0.mp4,train,down")
    planned = project.run("--dry-run", **settings)
    assert "rule tune" in planned
    assert "rule flow" not in planned
