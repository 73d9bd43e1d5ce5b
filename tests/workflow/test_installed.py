"""A built package, in another environment and another folder, used as the README says."""

import shutil
import site
import subprocess
import sys
import venv

import pytest

from tests.support.project import ROOT, TRAINING, Project, tiny_backbone
from tests.support.videos import drifting, write


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_init_run_localize(tmp_path, source):
    tree, user = tmp_path / "tree", Project(tmp_path / "user")
    files = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT, text=True).splitlines()
    for name in filter(lambda name: (ROOT / name).exists(), files):
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tree / name)
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=tree, check=True)
    else:
        for words in (
            ["init", "-q"],
            ["add", "."],
            ["-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-qm", "All"],
        ):
            subprocess.run(["git", *words], cwd=tree, check=True)
    # The gigabytes of dependencies are borrowed. A path in a .pth file does not bring the editable install with it.
    venv.create(home := tmp_path / "environment")
    (next(home.glob("lib/*/site-packages")) / "borrowed.pth").write_text(site.getsitepackages()[0])
    target = next(tree.glob("dist/*.whl")) if source == "wheel" else f"git+{tree.as_uri()}"
    subprocess.run(
        [
            home / "bin" / "python",
            "-m",
            "pip",
            "install",
            "-q",
            "--no-deps",
            "--no-build-isolation",
            "--ignore-installed",
            target,
        ],
        check=True,
    )
    shutil.rmtree(tree)

    settings, wtalc = tiny_backbone(user.folder), home / "bin" / "wtalc"
    for number, label in enumerate(["right", "down"] * 3):
        write(user.folder / "clips" / label / f"{number}.mp4", drifting([(label, 1.28, 3.2)], 6, number))
    assert user.call([home / "bin" / "python", "-c", "import pipeline; print(pipeline.__file__)"]).stdout.startswith(
        str(home)
    )
    user.call([wtalc, "init", "clips"])
    config = [f"{name}={value}" for name, value in (settings | TRAINING).items()]
    assert "thumos14" in user.call([wtalc, "run"], succeeds=False).stderr
    if source == "git":  # it builds the same wheel
        return
    user.call([wtalc, "run", "--profile", "local", "--config", "dataset=clips", *config])
    video = write(user.folder / "new.mp4", drifting([("down", 2.56, 4.48)], 7, 9))
    flags = [f"--{name.replace('_', '-')}={path}" for name, path in settings.items()]
    found = user.call(
        [wtalc, "localize", video, "--model", "results/clips/tiny/wtalc/seed0/model.safetensors", "--out=found", *flags]
    )
    assert found.stdout.splitlines()[2].split()[1] == "down"
    assert (user.folder / "found" / "report.html").exists()
