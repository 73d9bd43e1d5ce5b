"""A small user project: videos of drifting textures, a manifest, and a tiny backbone of its own."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import safetensors.numpy
import yaml

from tests.support.videos import drifting, write

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(sys.executable).parent
SETTINGS = {"features": "tiny.py", "weights_rgb": "rgb.safetensors", "weights_flow": "flow.safetensors"}
TRAINING = {"steps": 120, "hidden_width": 256, "learning_rate": 0.001, "dropout": 0.1, "pool_ratio": 4}
SECONDS = 7.68


def tiny_backbone(folder):
    """Write it and its weights, and return the settings that name them."""
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(__file__).with_name("tiny_backbone.py"), folder / "tiny.py")
    for stream, channels, scale in (("rgb", 3, 0.1), ("flow", 2, 1)):
        weight = scale * np.random.default_rng(0).normal(size=(12, channels)).astype(np.float32)
        safetensors.numpy.save_file(
            {"2.weight": weight, "2.bias": np.zeros(12, np.float32)}, folder / f"{stream}.safetensors"
        )
    return {name: str(folder / file) for name, file in SETTINGS.items()}


def jobs_in(log):
    return sorted(
        line.rpartition("Rule: ")[2].rstrip(")") for line in log.splitlines() if line.startswith("Finished jobid")
    )


class Project:
    def __init__(self, folder):
        self.folder, self.data = folder, folder / "datasets" / "drift"
        self.results = folder / "results" / "drift" / "tiny" / "wtalc"
        self.store, self.model = folder / "results" / "features", self.results / "seed0" / "model.safetensors"
        self.backbone = [f"--{name.replace('_', '-')}={self.data / file}" for name, file in SETTINGS.items()]

    def with_videos(self):
        tiny_backbone(self.data)
        videos, segments = ["video,split,labels"], ["video,label,start,end"]
        for number, split in enumerate(["train"] * 6 + ["test"] * 2):
            name, label, start = (
                f"videos/{split}{number}.mp4",
                ("right", "down")[number % 2],
                1.28 + 0.64 * (number % 4),
            )
            untagged = [("left", 6.4, SECONDS)] * (number < 4)
            write(self.data / name, drifting([(label, start, start + 2.56), *untagged], SECONDS, number))
            videos.append(f"{name},{split},{label}")
            segments += [f"{name},{label},{start:.2f},{start + 2.56:.2f}"] * (split == "test")
        (self.data / "videos.csv").write_text("\n".join(videos) + "\n")
        (self.data / "segments.csv").write_text("\n".join(segments) + "\n")
        (self.data / "manifest.yaml").write_text(yaml.safe_dump({"settings": SETTINGS | TRAINING}))
        return self

    def copy_to(self, folder):
        shutil.copytree(self.folder, folder, dirs_exist_ok=True)
        return Project(folder)

    def command(self, *words, **settings):
        config = [f"{name}={value}" for name, value in ({"dataset": "drift"} | settings).items() if value != ""]
        return [BIN / "snakemake", "-s", ROOT / "Snakefile", *words, "-j", "2", "--config", *config]

    def call(self, command, succeeds=True, **options):
        done = subprocess.run(command, cwd=self.folder, text=True, capture_output=True, timeout=600, **options)
        assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        assert "leaked" not in done.stderr, done.stderr  # torch's extensions say so if Python's exit is cut short
        return done

    def run(self, *words, succeeds=True, **settings):
        """Run the workflow, and return its log."""
        done = self.call(self.command(*words, **settings), succeeds)
        return done.stdout + done.stderr

    def wtalc(self, *words, succeeds=True):
        return self.call([BIN / "wtalc", *words], succeeds)

    def shards(self):
        """Each shard's name, with what would change if it were written again."""
        return {
            path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in self.store.glob("*/??/*.safetensors")
        }

    def read(self, name):
        return json.loads((self.results / "seed0" / name).read_text())

    def edit(self, name, old, new):
        text = (self.data / name).read_text()
        assert old in text
        (self.data / name).write_text(text.replace(old, new))
