from collections.abc import Iterator
from pathlib import Path

from extractors.recipe import differences
from extractors.shards import Shard, load_shard
from pipeline.errors import UserError, say
from pipeline.exports.naming import file_stems
from pipeline.manifests.published import Layout, write_layout
from pipeline.results import read_index


def export_features(index: Path, layout: Layout, out: Path) -> None:
    paths = read_index(index)
    first = load_shard(next(iter(paths.values())))

    def shards() -> Iterator[tuple[str, Shard]]:
        for video, name in file_stems(paths).items():
            shard = load_shard(paths[video])
            if shard.recipe.key != first.recipe.key:
                raise UserError(f"{index} mixes recipes: for {video}, {differences(shard.recipe, first.recipe)}")
            yield name, shard

    write_layout(shards(), layout, out)
    say(f"Wrote the features of {len(paths):,} videos to {out}")
