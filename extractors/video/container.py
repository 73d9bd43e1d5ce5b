"""Opening a video file, and saying why when it cannot be used."""

import contextlib
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import av
from av.container import InputContainer
from av.stream import Disposition

from extractors.errors import VideoError

MAX_PIXELS = 8192 * 8192
MAX_HOURS = 48
# Only formats that hold their own data: a playlist or a concat script would open other files and addresses.
# The audio formats are here so that the message can say what they are.
FORMATS = "mov,matroska,avi,mpegts,mpeg,gif,flv,asf,ogg,mxf,nut,dv,rm,ivf,h264,hevc,m4v,mpegvideo,mp3,wav,flac,aac"
OPTIONS = {"format_whitelist": FORMATS, "protocol_whitelist": "file"}
MATROSKA = b"\x1a\x45\xdf\xa3"


@contextlib.contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    head = _check_file(path)
    try:
        with av.open(f"file:{path.absolute()}", container_options=OPTIONS) as container:
            yield container, _main_stream(path, container)
    except av.FFmpegError as error:
        if head.lstrip().lower().startswith((b"<!doctype", b"<html", b"<?xml")):
            raise VideoError(path, "it is a web page, not a video; download it again") from error
        if head.startswith((b"#EXTM3U", b"ffconcat")):
            raise VideoError(path, "it is a playlist, not a video; name the video itself") from error
        raise VideoError(path, f"it cannot be decoded as a video ({error.strerror})") from error


def _check_file(path: Path) -> bytes:
    if not path.is_file():
        raise VideoError(path, "it is not a file" if path.exists() else "the file does not exist")
    try:
        with path.open("rb") as file:
            head, size = file.read(256), os.fstat(file.fileno()).st_size
            declared = _declared_size(file, head, size)
    except OSError as error:
        raise VideoError(path, f"it cannot be read ({error.strerror})") from error
    if not size:
        raise VideoError(path, "the file is empty (0 bytes)")
    if declared > size:
        raise VideoError(path, f"it is truncated: {size:,} of at least {declared:,} bytes; copy or download it again")
    return head


def _declared_size(file: BinaryIO, head: bytes, size: int) -> int:
    """The size that the container's framing promises. FFmpeg ends a cut file as quietly as a whole one."""
    position = 0
    while position < size:
        file.seek(position)
        header = file.read(16).ljust(16, b"\0")
        if head[4:8] in (b"ftyp", b"moov", b"mdat", b"wide", b"free") and header[4:8].isalnum():
            length, kind, wide = struct.unpack(">I4sQ", header)
            length = wide if length == 1 else length
            if position + length > size and kind not in (b"moov", b"mdat", b"moof"):
                break  # cameras append their own trailers
        elif header[:4] == b"RIFF" and header[4:8] != b"\xff" * 4:
            length = 8 + int.from_bytes(header[4:8], "little")
        elif head[:4] == MATROSKA and header[:4] in (MATROSKA, b"\x18\x53\x80\x67"):
            width = 9 - header[4].bit_length()
            unknown = (1 << 7 * width) - 1  # as a live recording leaves it
            payload = int.from_bytes(header[4 : 4 + width]) & unknown
            length = 0 if payload == unknown else 4 + width + payload
        elif head[:4] == b"GIF8":
            file.seek(max(size - 4096, 0))
            return size + (b"\0;" not in file.read())
        else:
            break
        if length < 8:
            break
        position += length
    return position


def _main_stream(path: Path, container: InputContainer) -> av.VideoStream:
    stills = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.still_image
    streams = [stream for stream in container.streams.video if not stream.disposition & stills]
    if not streams:
        raise VideoError(path, "it holds audio only" if container.streams.audio else "it holds no video stream")
    streams = [stream for stream in streams if stream.cctx]
    if not streams:
        raise VideoError(path, "FFmpeg has no decoder for its codec; convert it to H.264")
    stream = max(streams, key=_likelihood_of_being_the_film)
    if stream.cctx.width * stream.cctx.height > MAX_PIXELS:
        raise VideoError(path, f"{stream.cctx.width}x{stream.cctx.height} is past the limit of 8192x8192 pixels")
    stream.cctx.options = {"max_pixels": str(MAX_PIXELS)}
    return stream


def _likelihood_of_being_the_film(stream: av.VideoStream) -> tuple[bool, bool, int]:
    """Some muxers store cover art as an ordinary stream."""
    return stream.frames != 1, stream.cctx.name not in ("mjpeg", "png"), stream.cctx.width * stream.cctx.height


def header_seconds(container: InputContainer, stream: av.VideoStream) -> float:
    """The length that the header claims: an estimate, and 0 if it claims none."""
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return (container.duration or 0) / av.time_base
