"""The `wtalc` command. Each command's work is in `commands/`, and is imported only when it runs."""

import functools
import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from pipeline.exports import EXPORTS

PATH = click.Path(path_type=Path)
Command = Callable[..., None]


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="wtalc")
def main() -> None:
    """Find when activities happen in long videos, from a tag or two on each.

    \b
    Example:
      wtalc init my_videos
      wtalc run --config dataset=my_videos
      wtalc localize new.mp4 --model results/my_videos/i3d/wtalc/seed0/model.safetensors

    Data goes to stdout and messages to stderr. The exit status is 0 for success, 1 for bad input or a failed job,
    2 for wrong usage and 130 after Ctrl-C.
    """


def command(*parameters: Callable[[Command], Command], **settings: Any) -> Callable[[Command], Command]:
    """Make a command that has this function's name and help, and runs its namesake in `commands/`."""

    def declare(function: Command) -> Command:
        @functools.wraps(function)
        def call(**arguments: Any) -> None:
            from pipeline.errors import exit_on_user_error

            with exit_on_user_error():
                pkgutil.resolve_name(f"pipeline.commands.{function.__name__}:{function.__name__}")(**arguments)

        declared: Command = call
        for add in reversed(parameters):
            declared = add(declared)
        return main.command(context_settings=settings)(declared)

    return declare


VIDEOS = click.argument("videos", nargs=-1, required=True, type=PATH)
DATA = click.option("--data", type=PATH, help="The folder that holds the data, in place of the manifest's.")
WEIGHTS = [
    click.option(
        f"--weights-{stream}", type=PATH, help=f"Checkpoint of the {stream} stream; by default the published one."
    )
    for stream in ("rgb", "flow")
]
HARDWARE = [
    click.option(
        "--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto", help="By default a GPU, if any."
    ),
    click.option("--cores", "-j", type=click.IntRange(min=1), help="How many cores to use; by default all."),
]


@command(
    click.argument("folder", required=False, type=PATH),
    click.option("--name", help="The data set's name; by default the folder's."),
)
def init() -> None:
    """Start a project here, and draft a data set from FOLDER.

    A video's tag is the name of the folder that holds it. Folders named train, test or predict give the split.

    \b
    Example:
      wtalc init ~/recordings
    """


@command(click.argument("dataset"), DATA)
def check() -> None:
    """Report every problem in a data set, without extracting anything.

    \b
    Example:
      wtalc check my_videos
    """


@command(click.argument("arguments", nargs=-1, type=click.UNPROCESSED), ignore_unknown_options=True)
def run() -> None:
    """Run the workflow. ARGUMENTS are Snakemake's, and --profile knows local, gpu and slurm.

    \b
    Examples:
      wtalc run -j 8 --config dataset=my_videos method=wtalc_plus
      wtalc run experiments --profile slurm --config dataset=thumos14 data=THUMOS14 device=cuda
    """


@command(
    VIDEOS,
    click.option("--out", required=True, type=PATH, help="The feature store to fill."),
    click.option("--features", help="The backbone; by default i3d."),
    *WEIGHTS,
    click.option("--streams", help="both (the default), rgb or flow."),
    click.option("--flow-preset", help="standard (the default) or fast."),
    click.option("--stride", type=int, help="Frames from one row to the next."),
    click.option("--crops", help="centre (the default), five, ten or whole."),
    click.option("--short-side", type=int, help="Frame size in pixels."),
    click.option("--crop-size", type=int, help="Crop size in pixels."),
    *HARDWARE,
    click.option("--precision", type=click.Choice(["auto", "float32"]), default="auto", help="By default the fastest."),
)
def extract() -> None:
    """Turn videos, or folders of them, into feature shards. Prints each video and its shard.

    \b
    Example:
      wtalc extract talk.mp4 more_videos/ --out features
    """


@command(
    VIDEOS,
    click.option("--model", required=True, type=PATH, help="A model.safetensors that the workflow trained."),
    click.option("--out", type=PATH, help="A folder for detections.json, detections.csv and report.html."),
    click.option("--confidence", type=click.FloatRange(0, 1), help="The lowest confidence to list; by default 0.5."),
    click.option("--all", "ranked", is_flag=True, help="Give the long ranked list that mAP needs."),
    *WEIGHTS,
    click.option("--features", type=PATH, help="Your own backbone's file, if the model was trained on one."),
    click.option("--store", type=PATH, help="Where shards are kept; by default with the model's results."),
    *HARDWARE,
)
def localize() -> None:
    """Find the activities in videos, folders of them, or shards.

    \b
    Example:
      wtalc localize new.mp4 --model results/my_videos/i3d/wtalc/seed0/model.safetensors --out found
    """


@command(
    click.argument("detections", type=PATH),
    click.option("--truth", required=True, help="A data set, an annotation file, or a folder of <Class>_test.txt."),
    click.option("--split", help="The split to score; by default the test split."),
    click.option("--protocol", help="activitynet, thumos14 or wtalc; by default the data set's, or activitynet."),
    click.option("--iou", "ious", type=float, multiple=True, help="Repeat for each; by default 0.1 to 0.7."),
    click.option("--classes", type=PATH, help="Class probabilities; by default a run's own classes.json."),
    click.option(
        "--row-seconds", type=click.FloatRange(0, min_open=True), help="For the wtalc protocol; by default 0.64."
    ),
    DATA,
    click.option("--json", "as_json", is_flag=True, help="Print JSON, as in metrics.json."),
)
def evaluate() -> None:
    """Score detections, in ActivityNet's JSON or Thumos14's text, against the truth.

    \b
    Example:
      wtalc evaluate detections.json --truth THUMOS14/annotation --protocol thumos14 --iou 0.5
    """


@command(
    click.argument("detections", type=PATH),
    click.option("--format", "formats", required=True, multiple=True, type=click.Choice(list(EXPORTS))),
    click.option("--out", required=True, type=PATH, help="The folder to write to."),
    click.option("--videos", type=PATH, default=".", help="The folder of the videos, for clips and ELAN's links."),
    click.option("--min-score", type=float, help="Leave out detections below this."),
)
def export() -> None:
    """Write detections in other tools' formats, or cut a clip for each.

    \b
    Example:
      wtalc export found/detections.json --format webvtt --format clips --out exported
    """


@command(
    click.argument("index", type=PATH),
    click.option("--layout", required=True, type=click.Choice(["streams", "single", "joint"])),
    click.option("--out", required=True, type=PATH, help="The folder to write to."),
)
def export_features() -> None:
    """Write the shards that a shards.json lists as .npy files, for other research code.

    \b
    Layouts:
      streams  rgb/<id>.npy beside flow/<id>.npy
      single   <id>.npy, RGB before flow
      joint    features.npy, an array of arrays, with videoname.npy

    \b
    Example:
      wtalc export-features results/my_videos/i3d/shards.json --layout streams --out npy
    """


@command(
    click.argument("path", type=PATH),
    click.option("--picture", type=PATH, help="Draw a video's frames beside their flow, in this PNG."),
    click.option("--kinetics", is_flag=True, help="Print the Kinetics classes that I3D sees in a video."),
    click.option("--at", type=click.FloatRange(0), default=0.0, help="The second from which those two look."),
    *WEIGHTS,
    click.option("--streams", type=click.Choice(["both", "rgb", "flow"]), default="both", help="For --kinetics."),
)
def inspect() -> None:
    """Describe a video, a shard or a model.

    \b
    Example:
      wtalc inspect talk.mp4 --picture flow.png --kinetics --at 30
    """


@command(
    click.argument("folder", type=PATH, default="results/features"),
    click.option("--prune", is_flag=True, help="Delete the features of videos that no manifest lists."),
    click.option("--recipe", "recipes", multiple=True, help="With --prune: also delete all of this recipe."),
    click.option("--yes", is_flag=True, help="Do not ask first."),
)
def store() -> None:
    """Show a feature store's size, and prune it.

    \b
    Example:
      wtalc store results/features --prune
    """


@command(click.option("--out", type=PATH, default="demo", help="The folder for the videos and results."))
def demo() -> None:
    """Render some synthetic videos, and run the whole workflow on them.

    \b
    Example:
      wtalc demo
    """
