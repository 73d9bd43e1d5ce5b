"""Finding, downloading and identifying checkpoint files."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from extractors.errors import ExtractionError
from extractors.files import replacing


def weights_id(path: Path) -> str:
    """The file's git blob id, which is the checksum that its publishers' repositories give."""
    if not path.is_file():
        raise ExtractionError(f"{path}: the weights file does not exist")
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha1(b"blob %d\0" % path.stat().st_size)).hexdigest()


@dataclass(frozen=True)
class WebFile:
    url: str
    id: str | None = None  # known beforehand, it verifies the download and spares it when every shard exists

    def fetch(self) -> Path:
        path = platformdirs.user_cache_path("wtalc") / f"{hashlib.sha1(self.url.encode()).hexdigest()[:8]}-{self.name}"
        if path.exists() and self.id in (None, weights_id(path)):
            return path
        import requests

        with replacing(path) as temporary, requests.get(self.url, stream=True, timeout=30) as reply:
            reply.raise_for_status()
            with temporary.open("wb") as file:
                file.writelines(reply.iter_content(1 << 20))
            if self.id not in (None, weights_id(temporary)):
                raise OSError("what arrived does not match the published checksum")
        return path

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


@dataclass(frozen=True)
class HubFile:
    repository: str
    id: str | None = None

    def fetch(self) -> Path:
        import httpx2
        import huggingface_hub

        name = "model.safetensors"
        cached = huggingface_hub.try_to_load_from_cache(self.repository, name)
        try:
            path = Path(cached if isinstance(cached, str) else huggingface_hub.hf_hub_download(self.repository, name))
        except (httpx2.HTTPError, ValueError) as error:
            raise OSError(str(error)) from error
        if self.id not in (None, weights_id(path)):
            raise OSError(f"{path} does not match the published checksum")
        return path

    @property
    def url(self) -> str:
        return f"https://huggingface.co/{self.repository}/resolve/main/model.safetensors"


def fetch(published: WebFile | HubFile | None, stream: str) -> Path:
    if published is None:
        raise ExtractionError(f"This backbone has no published {stream} weights; pass weights_{stream}=FILE.")
    try:
        return published.fetch()
    except OSError as error:
        cause = str(error.strerror or error).splitlines()[0]
        raise ExtractionError(
            f"The {stream} weights could not be downloaded ({cause}).\n"
            f"Try again, or get {published.url} by other means and pass the file as weights_{stream}=FILE "
            f"(--weights-{stream} FILE on the command line)."
        ) from error
