import contextlib
import time
from collections.abc import Sequence
from pathlib import Path

import click
from tqdm import tqdm

from pipeline.errors import UserError, nearest, say
from pipeline.store_users import videos_in_use
from pipeline.summary import text_table

ABANDONED_SECONDS = 24 * 3600  # after which a temporary file belongs to no running job


def size(files: Sequence[Path]) -> str:
    return str(tqdm.format_sizeof(sum(path.stat().st_size for path in files), "B"))


def store(folder: Path, prune: bool, recipes: Sequence[str], yes: bool) -> None:
    if not (folder / ".memo").is_dir() and not (folder / ".locks").is_dir():
        raise UserError(f"{folder}: it is not a feature store")
    homes = sorted(folder.glob("*-" + "[0-9a-f]" * 16))
    contents = {home.name: [path for path in home.rglob("*") if path.is_file()] for home in homes}
    if unknown := sorted(set(recipes) - contents.keys()):
        raise UserError(f"{folder} holds no recipe {unknown[0]!r}; {nearest(unknown[0], contents)}")
    used, rows, doomed = videos_in_use(folder), [], []
    for recipe, files in contents.items():
        of_videos = [path for path in files if len(path.stem) == 64]
        unused = [path for path in of_videos if path.stem not in used]
        unused += [p for p in files if p.suffix == ".tmp" and time.time() - p.stat().st_mtime > ABANDONED_SECONDS]
        rows.append([recipe, f"{len({path.stem for path in of_videos}):,}", size(files), size(unused)])
        doomed += files if recipe in recipes else unused
    total = ["total", "", size([path for files in contents.values() for path in files]), size(doomed)]
    print(text_table([["recipe", "videos", "size", "unused"], *rows, total]))
    if prune and not doomed:
        say("There is nothing to prune.")
    elif prune and (yes or click.confirm(f"Delete {len(doomed):,} files, {size(doomed)}?", err=True, abort=True)):
        for path in doomed:
            path.unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                path.parent.rmdir()
                path.parent.parent.rmdir()
        say(f"Deleted {len(doomed):,} files.")
