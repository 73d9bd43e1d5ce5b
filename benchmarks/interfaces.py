"""What follows extraction, through each interface, on a usual input and on one ten times as large."""

import sys
from collections import defaultdict

from benchmarks.measure import WTALC, Inputs, Rows, cost
from benchmarks.scale import collection, fill_store
from pipeline.exports import EXPORTS

# Videos, classes, and the rows of the one long video that is localized.
SIZES = {"500 videos, 20 classes, 6 minutes": (500, 20, 563), "5,000 videos, 200 classes, 1 hour": (5000, 200, 5625)}
ROWS_PER_VIDEO = 32


def measure(inputs: Inputs) -> Rows:
    table = defaultdict(list)
    for count, classes, rows in SIZES.values():
        folder = inputs.work / str(count)
        ids = collection(folder / "data", count + 1, classes, tested=2)
        fill_store(folder / "results" / "features", ids[:-1], inputs, ROWS_PER_VIDEO, 1024)
        fill_store(folder / "results" / "features", ids[-1:], inputs, rows, 1024)
        config = ["--config", "dataset=data", "steps=100", *(f"{name}={path}" for name, path in inputs.weights.items())]
        run, video = "results/data/i3d/wtalc_plus/seed0", f"data/videos/{count}.mp4"
        model, found = f"{run}/model.safetensors", f"{run}/detections.json"
        python = f"from pipeline import Localizer; Localizer({model!r}).localize({video!r})"
        formats = [f"--format={name}" for name in EXPORTS if name != "clips"]
        commands = {
            "`wtalc init`": [*WTALC, "init", "data/videos"],
            "`wtalc check`, first time": [*WTALC, "check", "data"],
            "Workflow from shards, `wtalc`, 100 steps": [*WTALC, "run", *config],
            "Workflow from shards, `wtalc_plus`, 100 steps": [*WTALC, "run", *config, "method=wtalc_plus"],
            "`wtalc localize`, shard in the store": [*WTALC, "localize", video, "--model", model, "--out", "found"],
            "The same in Python": [sys.executable, "-c", python],
            "`wtalc evaluate`": [*WTALC, "evaluate", found, "--truth", "data"],
            "`wtalc export`, six formats": [*WTALC, "export", found, *formats, "--videos=data", "--out=exported"],
            "`wtalc export-features`": [
                *WTALC,
                "export-features",
                "results/data/i3d/shards.json",
                "--layout=single",
                "--out=npy",
            ],
            "`wtalc inspect` of a model": [*WTALC, "inspect", model],
            "`wtalc store`": [*WTALC, "store"],
        }
        for name, command in commands.items():
            table[name].append(str(cost(command, folder)))
    yield ["", *SIZES]
    yield from ([name, *cells] for name, cells in table.items())
