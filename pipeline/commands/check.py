from pathlib import Path

from pipeline.errors import say
from pipeline.manifests.check import checked_dataset, describe
from pipeline.manifests.manifest import open_manifest


def check(dataset: str, data: Path | None) -> None:
    checked = checked_dataset(open_manifest({"dataset": dataset, "data": data}))
    for note in checked.notes:
        say(f"Note: {note}")
    print(describe(checked))
