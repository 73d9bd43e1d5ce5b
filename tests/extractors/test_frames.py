"""The same content gives the same frames at the same times, however it is saved."""

import io
import math
import socket
import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from av.codec.context import Flags
from av.stream import Disposition
from hypothesis import given
from hypothesis import strategies as st

from extractors import read_frames
from extractors.errors import VideoError
from extractors.video.frames import FrameReader, probe_seconds
from tests.support.videos import add_sound, counting, number_in, numbered, write


def numbers(path):
    return [number_in(frame) for frame in read_frames(path)]


def on_show(times, end):
    """Which frame a player shows at each 25th of a second."""
    times = np.array(times, float) - float(times[0])
    return (np.searchsorted(times, np.arange(math.ceil(25 * (end - 0.0005))) / 25 + 0.0005, "right") - 1).tolist()


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
@pytest.mark.parametrize("fps", [10, Fraction(24000, 1001), 25, Fraction(30000, 1001), 50, 240])
def test_any_rate(tmp_path, fps, suffix):
    count = int(2 * fps)
    path = counting(tmp_path / f"v.{suffix}", count, fps=fps)
    expected = on_show([n / fps for n in range(count)], count / fps)
    assert numbers(path) in (expected, [*expected, count - 1])  # Matroska rounds the last frame's length


@given(st.lists(st.sampled_from([0.01, 0.02, 0.04, 0.1, 0.33, 3.0]), min_size=1, max_size=12))
def test_variable_rate_and_long_gaps(tmp_path, gaps):
    times = np.cumsum([0, *gaps]).round(3)
    shown = numbers(counting(tmp_path / "v.mkv", len(times), times=times))
    expected = on_show(times, times[-1])
    assert shown[: len(expected)] == expected
    assert shown[len(expected) :] in ([], [len(times) - 1])


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
@pytest.mark.parametrize("first", [7.5, 0.13])
def test_a_late_first_stamp_is_time_zero(tmp_path, first, suffix):
    assert numbers(counting(tmp_path / f"v.{suffix}", times=first + np.arange(30) / 25)) == list(range(30))


def test_a_negative_first_stamp(tmp_path):
    path = counting(
        tmp_path / "v.ts", times=np.arange(30) / 25 - 0.2, muxer={"avoid_negative_ts": "disabled", "mpegts_copyts": "1"}
    )
    assert numbers(path) == list(range(30))


def test_an_edit_list_hides_the_frames_before_it(tmp_path):
    path = counting(tmp_path / "v.mp4", times=(np.arange(30) - 5) / 25)
    assert b"elst" in path.read_bytes()
    assert numbers(path) == list(range(5, 30))


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "ts", "h264"])
def test_b_frames_with_or_without_stamps(tmp_path, suffix):
    path = counting(tmp_path / f"v.{suffix}", options={"x264-params": "bframes=3:b-adapt=0:scenecut=0"})
    with av.open(path) as container:
        assert av.video.frame.PictureType.B in {frame.pict_type for frame in container.decode(video=0)}
    assert numbers(path) == list(range(30))


def test_repeated_stamps(tmp_path):
    def repeat(packets):
        packets[10].pts = packets[10].dts = packets[9].pts
        return packets

    assert numbers(counting(tmp_path / "v.mkv", options={"bf": "0"}, edit=repeat)) == list(range(30))


def test_a_header_that_lies_about_the_rate(tmp_path):
    assert numbers(counting(tmp_path / "v.mkv", fps=60, times=np.arange(30) / 25)) == list(range(30))


@pytest.mark.parametrize("seconds", [0.2, 500.0])
def test_a_header_that_lies_about_the_duration(tmp_path, seconds):
    content = bytearray(counting(path := tmp_path / "v.mkv").read_bytes())
    struct.pack_into(">d", content, content.index(b"\x44\x89\x88") + 3, 1000 * seconds)
    path.write_bytes(content)
    reader = FrameReader(path)
    assert [number_in(frame) for frame in reader] == list(range(30))
    assert (reader.claimed_seconds, reader.seconds) == pytest.approx((seconds, 1.2))


@pytest.mark.parametrize("count", [3, 9000])
def test_a_header_that_lies_about_the_frame_count(tmp_path, count):
    content = bytearray(counting(path := tmp_path / "v.avi", codec="mpeg4").read_bytes())
    struct.pack_into("<I", content, content.index(b"avih") + 24, count)
    struct.pack_into("<I", content, content.index(b"strh") + 40, count)
    path.write_bytes(content)
    assert numbers(path) == list(range(30))


def assert_upright(path, shape=(256, 427, 3), count=5, colour=(200, 40, 60)):
    frames = list(read_frames(path))
    assert [number_in(frame) for frame in frames] == list(range(count))
    assert {(frame.shape, frame.dtype) for frame in frames} == {(shape, np.dtype(np.uint8))}
    height, width, _ = shape
    assert frames[-1][3 * height // 4, width // 4].tolist() == pytest.approx(colour, abs=5)
    assert frames[-1][3 * height // 4, 3 * width // 4].tolist() == pytest.approx((100, 100, 100), abs=5)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotated_and_mirrored_by_metadata(tmp_path, degrees, mirrored):
    # A player turns the stored picture anticlockwise, and then mirrors it.
    stored = [np.rot90(numbered(n)[:, :: -1 if mirrored else 1], -degrees // 90) for n in range(5)]
    assert_upright(
        write(tmp_path / "v.mp4", stored, prepare=lambda stream: stream.set_display_rotation(degrees, hflip=mirrored))
    )


@pytest.mark.parametrize(
    ("size", "shape"),
    [((90, 160), (455, 256, 3)), ((161, 97), (256, 425, 3)), ((20, 8), (256, 640, 3)), ((1280, 720), (256, 455, 3))],
)
def test_portrait_odd_tiny_and_large(tmp_path, size, shape):
    assert_upright(
        write(tmp_path / "v.mkv", [numbered(n, *size) for n in range(5)], pix_fmt="yuv444p", options={"crf": "1"}),
        shape,
    )


@pytest.mark.parametrize("suffix", ["mp4", "ts"])
def test_pixels_that_are_not_square(tmp_path, suffix):
    def squeeze(stream):
        stream.cctx.sample_aspect_ratio = Fraction(2)

    assert_upright(write(tmp_path / f"v.{suffix}", [numbered(n, 80) for n in range(5)], prepare=squeeze))


def test_interlaced_fields_are_not_blended(tmp_path):
    woven = [np.where(np.arange(96)[:, None, None] % 2, numbered(1023 - n), numbered(n)) for n in range(5)]
    path = write(
        tmp_path / "v.ts",
        woven,
        options={"x264-params": "interlaced=1:tff=1"},
        prepare=lambda s: setattr(s.cctx, "flags", s.cctx.flags | Flags.interlaced_dct),
    )
    assert_upright(path)
    assert next(read_frames(path))[20:100].max() < 30


def test_size_changes_midway(tmp_path):
    parts = [
        write(tmp_path / f"{width}.ts", [numbered(n, width, height) for n in span])
        for width, height, span in ((160, 96, range(40)), (320, 192, range(40, 60)))
    ]
    (tmp_path / "v.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert_upright(tmp_path / "v.ts", count=60)


@pytest.mark.parametrize("pix_fmt", ["yuv420p10le", "yuv422p", "yuv444p"])
def test_pixel_formats(tmp_path, pix_fmt):
    assert_upright(counting(tmp_path / "v.mkv", 5, pix_fmt=pix_fmt))


def test_grey(tmp_path):
    assert_upright(counting(tmp_path / "v.mkv", 5, codec="ffv1", pix_fmt="gray"), colour=(90, 90, 90))


@pytest.mark.parametrize(("range_name", "range_code"), [("MPEG", 1), ("JPEG", 2)])
@pytest.mark.parametrize(("matrix", "matrix_code"), [("ITU601", 6), ("ITU709", 1)])
def test_colour_range_and_matrix(tmp_path, matrix, matrix_code, range_name, range_code):
    def tag(stream):
        stream.cctx.colorspace, stream.cctx.color_range = matrix_code, range_code

    assert_upright(
        counting(tmp_path / "v.mp4", 5, prepare=tag, colour={"dst_colorspace": matrix, "dst_color_range": range_name})
    )


CONTAINERS = {"mp4": {}, "mov": {}, "mkv": {}, "ts": {}, "webm": {"codec": "libvpx-vp9"}, "avi": {"codec": "mpeg4"}}
CONTAINERS |= {"mpg": {"codec": "mpeg2video"}, "gif": {"codec": "gif", "pix_fmt": "rgb8"}}


@pytest.mark.parametrize("suffix", CONTAINERS)
def test_containers(tmp_path, suffix):
    path = counting(tmp_path / f"v.{suffix}", **CONTAINERS[suffix])
    assert numbers(path) == list(range(30))
    assert probe_seconds(path) == pytest.approx(1.2, abs=0.5)


def add_cover(output):
    stream = output.add_stream("mjpeg", 1, width=640, height=640, pix_fmt="yuvj420p")
    stream.disposition = Disposition.attached_pic
    return lambda: output.mux(stream.encode(av.VideoFrame.from_ndarray(numbered(777, 640, 640), "rgb24")))


@pytest.mark.parametrize("first", [add_sound, add_cover])
@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_another_stream_comes_first(tmp_path, first, suffix):
    assert_upright(counting(tmp_path / f"v.{suffix}", first=first), count=30)


@pytest.mark.parametrize(
    "name", ["V.MP4", "a b 'c' \"d\".mp4", "{x} $HOME %03d.mp4", "видео 動画.mp4", "http:x.mp4", "-i.mp4"]
)
def test_names(tmp_path, monkeypatch, name):
    counting(tmp_path / "plain.mp4", 5).rename(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert numbers(name) == list(range(5))


def test_one_frame(tmp_path):
    assert numbers(write(tmp_path / "v.mp4", [numbered(9)])) == [9]


def refusal(path):
    with pytest.raises(VideoError) as raised:
        list(read_frames(path))
    assert str(path) in str(raised.value)
    return raised.value.cause


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"<!DOCTYPE html><html>403</html>", "web page"), (b"plain words\n" * 99, "cannot be decoded")],
)
def test_files_that_are_not_videos(tmp_path, content, cause):
    (tmp_path / "v.mp4").write_bytes(content)
    assert cause in refusal(tmp_path / "v.mp4")


def test_a_missing_file_and_audio_alone(tmp_path):
    assert "does not exist" in refusal(tmp_path / "v.mp4")
    with av.open(tmp_path / "v.mp4", "w") as output:
        add_sound(output)()
    assert "audio only" in refusal(tmp_path / "v.mp4")


@pytest.mark.parametrize("padded", [False, True], ids=["cut", "preallocated"])
@pytest.mark.parametrize("suffix", ["mp4", "faststart.mp4", "mov", "mkv", "webm", "avi", "gif"])
def test_a_truncated_download_never_passes_as_whole(tmp_path, suffix, padded):
    options = CONTAINERS.get(suffix, {"muxer": {"movflags": "faststart"}})
    content = counting(path := tmp_path / f"v.{suffix}", 300, **options).read_bytes()
    path.write_bytes(content[: len(content) * 2 // 3].ljust(len(content) * padded, b"\0"))
    assert any(word in refusal(path) for word in ("truncated", "damaged", "cannot be decoded"))
    assert padded or "truncated" in refusal(path)


def test_damaged_packets_keep_time_true_and_are_counted(tmp_path):
    content = bytearray(counting(path := tmp_path / "v.mp4", 50, options={"g": "1"}).read_bytes())
    with av.open(io.BytesIO(content)) as container:
        packets = [(packet.pos, packet.size) for packet in container.demux()]
    for position, size in packets[20:23]:
        content[position : position + size] = b"\xff" * size
    path.write_bytes(content)
    reader = FrameReader(path)
    assert [number_in(frame) for frame in reader] == [*range(20), 19, 19, 19, *range(23, 50)]
    assert reader.damaged == 3


def test_a_playlist_opens_nothing_else(tmp_path):
    counting(tmp_path / "other.ts")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        for target in ("other.ts", f"http://127.0.0.1:{server.getsockname()[1]}/other.ts"):
            for text in (
                f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:1.2,\n{target}\n#EXT-X-ENDLIST\n",
                f"ffconcat version 1.0\nfile {target}\n",
            ):
                for name in ("v.mp4", "v.m3u8"):
                    (tmp_path / name).write_text(text)
                    assert "playlist" in refusal(tmp_path / name)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_limits(tmp_path, monkeypatch):
    assert "48 hours" in refusal(counting(tmp_path / "long.mkv", 2, times=[0, 49 * 3600]))
    assert "16 times" in refusal(write(tmp_path / "thin.mkv", [numbered(0, 400, 8)]))
    monkeypatch.setattr("extractors.video.container.MAX_PIXELS", 100 * 90)
    assert "160x96 is past the limit" in refusal(counting(tmp_path / "large.mp4"))


@pytest.mark.parametrize("short_side", [48, 256])
def test_threads_do_not_change_the_frames(tmp_path, short_side):
    path = counting(tmp_path / "v.mp4", 20)
    alone, shared = (np.stack(list(FrameReader(path, 25, short_side, threads))) for threads in (1, 4))
    assert np.array_equal(alone, shared)
