"""Checking a data set, its labels and its files, and naming every problem at once."""

import contextlib
from collections import defaultdict
from pathlib import Path

from extractors.errors import VideoError
from extractors.files import write_whole
from extractors.hardware import available_cores
from extractors.store import Store
from pipeline.errors import nearest
from pipeline.extract import identify_files
from pipeline.manifests.dataset import Dataset, Entry, Problems, some
from pipeline.manifests.finder import tidy_name
from pipeline.manifests.manifest import Manifest
from pipeline.manifests.published import Published
from pipeline.manifests.spreadsheet import clean, read_text
from pipeline.settings import Settings

MAX_VIDEOS = 1_000_000
END_TOLERANCE_SECONDS = 0.1


def checked_dataset(manifest: Manifest) -> Dataset:
    problems = Problems()
    dataset = manifest.read(problems)
    if len(dataset.entries) > MAX_VIDEOS:
        Problems([f"{manifest.name}: it lists more than the limit of {MAX_VIDEOS:,} videos; split it"]).raise_if_any()
    if manifest.name == "features":
        problems.add(manifest.finder.root, "the name `features` belongs to the store", "rename the data set")
    _check_names(dataset, problems)
    _exclude(dataset, manifest.settings.exclude, problems)
    bad = _find_files(dataset, manifest, problems)
    _check_contents(dataset, problems)
    _check_labels(dataset, problems)
    problems.raise_if_any(offer_exclusion(dataset, manifest.settings, bad) if bad else "")
    dataset.entries.sort(key=lambda entry: entry.name)
    _note_truth(dataset)
    return dataset


def offer_exclusion(dataset: Dataset, settings: Settings, bad: list[str]) -> str:
    """Write the list that `exclude` takes, and say so. Nothing is left out until the user passes it."""
    path = settings.results / dataset.name / "bad_videos.txt"
    if settings.exclude and settings.exclude.resolve() == path.resolve():
        path = path.with_name("more_bad_videos.txt")  # the list in use is the user's, and must not grow by itself
    earlier = [name for name, why in dataset.left_out.items() if why == EXCLUDED]
    with contextlib.suppress(OSError):
        write_whole(path, "".join(f"{name}\n" for name in earlier + bad).encode())
        return f"To go on without the {len(bad)} bad video{'s' * (len(bad) > 1)}, add exclude={path} to --config."
    return ""


EXCLUDED, MISSING = "excluded by the user", "its file is missing"


def _leave_out(dataset: Dataset, names: set[str], why: str, keep_truth: bool = False) -> None:
    dataset.left_out |= dict.fromkeys(sorted(names), why)
    tested = sum(entry.name in names for entry in dataset.split("test"))
    if keep_truth:
        trained = {entry.name for entry in dataset.split("train", "predict")}
        dataset.segments = [segment for segment in dataset.segments if segment[0] not in names & trained]
    else:
        dataset.segments = [segment for segment in dataset.segments if segment[0] not in names]
    dataset.entries = [entry for entry in dataset.entries if entry.name not in names]
    scoring = "their segments count as missed" if keep_truth else "their segments are not scored"
    dataset.notes.append(
        f"Left out ({why}): {len(names)} videos, {some(sorted(names))}. {tested} are test videos; {scoring}."
    )


def _exclude(dataset: Dataset, path: Path | None, problems: Problems) -> None:
    if path:
        known, names = {entry.name for entry in dataset.entries}, set()
        for number, line in enumerate(map(clean, read_text(path).splitlines()), 1):
            if tidy_name(line) in known:
                names.add(tidy_name(line))
            elif line and not line.startswith("#"):
                problems.add(f"{path}:{number}", f"{line!r} is not in the data set", "spell it as the manifest does")
        _leave_out(dataset, names, EXCLUDED)


def _check_names(dataset: Dataset, problems: Problems) -> None:
    first: dict[str, Entry] = {}
    for entry in dataset.entries:
        if first.setdefault(entry.name, entry) is not entry:
            remedy = "keep one row, and join its tags with `;`"
            problems.add(entry.where, f"{entry.name} is listed twice (also at {first[entry.name].where})", remedy)
    dataset.entries = list(first.values())


def _find_files(dataset: Dataset, manifest: Manifest, problems: Problems) -> list[str]:
    """Give each entry its file and identity. Returns the videos that are bad."""
    store = Store(manifest.settings.store_root)
    faults = (
        _identify_features(dataset, manifest.published, store)
        if manifest.published
        else _identify_videos(dataset, manifest, store)
    )
    absent = {name for name, error in faults.items() if not Path(error.path).exists()}
    if absent and len(absent) == len(dataset.entries) > 10:
        what = f"none of the {len(absent)} files is there ({some(sorted(absent), 2)})"
        Problems([*problems, f"{manifest.finder.root}: {what}; put them under this folder"]).raise_if_any()
    if absent and manifest.common.missing != "refuse":
        _leave_out(dataset, absent, MISSING, keep_truth=manifest.common.missing == "score_as_missed")
    bad = [entry for entry in dataset.entries if entry.name in faults]
    for entry in bad:
        remedy = "correct the name" if entry.name in absent else "replace the file"
        problems.add(entry.where, str(faults[entry.name]), f"{remedy}, or leave it out")
    return [entry.name for entry in bad]


def _identify_features(dataset: Dataset, published: Published, store: Store) -> dict[str, VideoError]:
    faults = {}
    with store.memo("published") as memo:
        for entry in dataset.entries:
            try:
                entry.content_id, entry.seconds = published.identify(entry, memo), entry.duration or 0.0
                entry.path = str(published.files(entry.name)[0])
            except VideoError as error:
                faults[entry.name] = error
    return faults


def _identify_videos(dataset: Dataset, manifest: Manifest, store: Store) -> dict[str, VideoError]:
    faults, paths = {}, []
    for entry in dataset.entries:
        found = manifest.finder.videos(entry.name) or [manifest.finder.root / entry.name]
        paths.append(found[0])
        if len(found) > 1:
            faults[entry.name] = VideoError(found[0], f"{found[1]} fits {entry.name!r} as well")
    videos = identify_files(paths, store, available_cores())
    for entry, path, video in zip(dataset.entries, paths, videos, strict=True):
        if isinstance(video, VideoError):
            faults[entry.name] = video
        else:
            entry.path, entry.content_id, entry.seconds = str(path), video.id, video.seconds
    return faults


def _check_contents(dataset: Dataset, problems: Problems) -> None:
    trained = {entry.content_id: entry for entry in dataset.split("train") if entry.content_id}
    for entry in dataset.split("test"):
        if twin := trained.get(entry.content_id):
            what = f"{entry.name} has the same content as the training video {twin.name} ({twin.where})"
            problems.add(entry.where, what, "keep it in one split")
    first: dict[tuple[str, str], Entry] = {}
    for entry in dataset.entries:
        twin = first.setdefault((entry.path, entry.content_id), entry)
        if entry.path and twin is not entry and twin.split == entry.split:
            problems.add(entry.where, f"{entry.path} is listed twice (also at {twin.where})", "keep one row")


def _check_labels(dataset: Dataset, problems: Problems) -> None:
    train, classes = dataset.split("train"), dataset.classes
    first: dict[str, str] = {}
    spellings = defaultdict[str, list[str]](list)
    for entry in train + dataset.split("test"):
        if entry.labels is None and entry.split == "train":
            problems.add(
                entry.where, f"{entry.name} has no tag", "tag it, or write `background` if it holds no activity"
            )
        for label in entry.labels or ():
            first.setdefault(label, entry.where)
    for label, where in first.items():
        alike = spellings[" ".join(label.casefold().split())]
        alike.append(label)
        if len(alike) > 1:
            what = f"{label!r} and {alike[0]!r} ({first[alike[0]]}) differ only in case or spacing"
            problems.add(where, what, "spell them alike")
        elif "," in label and any(part.strip() in first for part in label.split(",")):
            problems.add(where, f"{label!r} looks like several tags", "join tags with `;`")
        elif label not in classes and classes:
            problems.add(where, f"no training video is tagged {label!r}", f"add some, or {nearest(label, classes)}")
    where = dataset.entries[0].where.rpartition(":")[0] or dataset.entries[0].where if dataset.entries else dataset.name
    if not classes:
        problems.add(where, "no training video is tagged with an activity", "add rows with the split `train`")
    elif len(classes) == 1 and all(entry.labels != [] for entry in train):
        remedy = "add training videos without it, tagged `background`"
        problems.add(where, f"{classes[0]!r} is the only class, so there is nothing to tell it from", remedy)


def _note_truth(dataset: Dataset) -> None:
    tested = {entry.name: entry for entry in dataset.split("test")}
    late, untagged, with_truth = [], set(), set()
    for name, label, _, end in dataset.segments:
        if entry := tested.get(name):
            with_truth.add(name)
            late += [name] * (0 < entry.seconds < end - END_TOLERANCE_SECONDS)
            untagged |= {name} if label not in (entry.labels or ()) else set()
    bare = [name for name, entry in tested.items() if entry.labels and entry.timed and name not in with_truth]
    notes = {
        f"{len(late)} segments end after their video does, and are scored as given": set(late),
        "Some test videos have segments of a class that they are not tagged with": untagged,
        "Some test videos have tags but no segment, so their detections count as wrong": bare if with_truth else [],
        "Some test videos have no tags, and are not scored": [name for name in tested if tested[name].labels is None],
    }
    dataset.notes += [f"{note}: {some(sorted(names))}." for note, names in notes.items() if names]


def describe(dataset: Dataset) -> str:
    counts = [
        f"{len(entries):,} {split}" for split in ("train", "test", "predict") if (entries := dataset.split(split))
    ]
    tested = {entry.name for entry in dataset.split("test")}
    segments = sum(segment[0] in tested for segment in dataset.segments)
    minutes = sum(entry.seconds for entry in dataset.entries) / 60
    return (
        f"{dataset.name}: {len(dataset.entries):,} videos ({', '.join(counts)}), {minutes:,.1f} minutes, "
        f"{len(dataset.classes)} classes, {segments:,} test segments"
    )
