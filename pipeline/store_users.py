"""Which manifests use a feature store, so that pruning knows what to keep."""

from pathlib import Path

from extractors.files import short_key
from pipeline.errors import UserError, say
from pipeline.manifests.check import checked_dataset
from pipeline.manifests.manifest import Manifest, open_manifest
from pipeline.results import load_json, write_json


def record_use(manifest: Manifest) -> None:
    settings = manifest.settings
    paths = {"dataset": manifest.path, "data": settings.data, "results": settings.results, "exclude": settings.exclude}
    config = {name: str(path.absolute()) for name, path in paths.items() if path} | {
        "dataset_options": settings.dataset_options
    }
    identity = [config["dataset"], config.get("data"), settings.dataset_options]
    write_json(settings.store_root / ".users" / f"{short_key(identity)}.json", config)


def videos_in_use(store: Path) -> set[str]:
    """The content ids that those manifests list today."""
    used = set()
    for record in sorted(store.glob(".users/*.json")):
        config = load_json(record)
        if gone := [path for name in ("dataset", "data") if (path := config.get(name)) and not Path(path).exists()]:
            say(
                f"Note: {gone[0]} is gone, so it keeps nothing. If it has moved, run the workflow on it before pruning."
            )
            continue
        try:
            used |= {entry.content_id for entry in checked_dataset(open_manifest(config | {"store": store})).entries}
        except UserError as error:
            raise UserError(
                f"{config['dataset']} uses this store, but what it needs cannot be told.\n{error}"
            ) from error
    return used
