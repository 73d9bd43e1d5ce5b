import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from pipeline.shipped import SHIPPED

SETS_CORES = re.compile(r"-[a-zA-Z]*[jc]|--(jobs|cores|profile)\b")


def snakemake_command(arguments: Sequence[str]) -> list[str]:
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--profile=") else [word])]
    for index, word in enumerate(words[1:], 1):
        if words[index - 1] == "--profile" and not Path(word).is_dir() and (SHIPPED / "profiles" / word).is_dir():
            words[index] = str(SHIPPED / "profiles" / word)
    cores = [] if any(map(SETS_CORES.match, words)) else ["--cores=all"]
    return [sys.executable, "-P", "-m", "snakemake", f"--snakefile={SHIPPED / 'Snakefile'}", *cores, *words]


def run(arguments: Sequence[str]) -> None:
    os.execv(sys.executable, snakemake_command(arguments))
