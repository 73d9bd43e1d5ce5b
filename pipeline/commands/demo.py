import subprocess
import sys
from pathlib import Path

from pipeline.commands.run import snakemake_command
from pipeline.errors import say
from pipeline.synthetic import render_dataset


def demo(out: Path) -> None:
    say(f"Rendering synthetic videos in {out / 'shapes'}")
    render_dataset(out / "shapes")
    settings = [f"dataset={out / 'shapes'}", f"results={out / 'results'}"]
    sys.exit(subprocess.run(snakemake_command(["--quiet", "all", "--config", *settings])).returncode)
