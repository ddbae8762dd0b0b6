import wave

import av
import numpy as np
import pytest
from PIL import Image

from drivecap.errors import InputError
from drivecap.scene.scene import FRONT
from drivecap.sources import find_sources
from drivecap.sources.decoding.images import ImageSequence
from tests.videos import write_video


def read(path):
    (source,) = find_sources(path)
    return source.read()


def frame_numbers(path, times_s):
    frames = read(path).footage[FRONT].frames(times_s, 64)
    return [frame and round(frame[1].getpixel((32, 8))[0] / 8) for frame in frames]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((f"a.{suffix}", {}) for suffix in ("mp4", "mkv", "mov", "ts", "h264", "avi")),
        ("mjpeg.avi", {"codec": "mjpeg", "pixels": "yuvj420p"}),
        ("gray.mkv", {"codec": "ffv1", "pixels": "gray"}),
        ("12:30 100%d.mp4", {}),
    ],
)
def test_frames_are_found_by_time(tmp_path, name, options):
    path = write_video(tmp_path / name, **options)
    assert read(path).duration_s == pytest.approx(3.0, abs=0.01)
    assert frame_numbers(path, [0, 0.52, 0.52, 1.48, 2.9, 5]) == [0, 5, 5, 15, 29, None]


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_variable_rate_is_followed(tmp_path, suffix):
    path = write_video(tmp_path / f"a.{suffix}", [*range(0, 1000, 50), *range(1000, 6000, 500)])
    assert 5.5 <= read(path).duration_s <= 6.0
    assert frame_numbers(path, [0.5, 1.0, 3.0, 5.5]) == [10, 20, 24, 29]


def test_joined_recordings_whose_clock_restarts_play_on(tmp_path):
    path = write_video(tmp_path / "a.ts")
    path.write_bytes(path.read_bytes() * 2)
    assert read(path).duration_s == pytest.approx(6.0, abs=0.01)
    assert frame_numbers(path, [1.0, 4.0]) == [10, 10]


def test_rotation_is_applied(tmp_path):
    footage = read(write_video(tmp_path / "a.mp4", rotation=90)).footage[FRONT]
    ((_, picture),) = footage.frames([0], 32)
    assert (picture.size, picture.mode) == ((24, 32), "RGB")
    # A quarter turn counterclockwise puts the dark top on the left.
    assert picture.getpixel((2, 16))[0] < 20 < 235 < picture.getpixel((21, 16))[0]


@pytest.mark.parametrize(
    ("options", "message"), [({}, "unfinished MP4"), ({"movflags": "faststart"}, "cut short")]
)
def test_a_truncated_mp4_is_named(tmp_path, options, message):
    path = write_video(tmp_path / "a.mp4", **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 9 // 10 if options else 1000])
    with pytest.raises(InputError, match=message):
        read(path)


@pytest.mark.parametrize("suffix", ["ts", "mkv", "h264"])
def test_a_truncated_stream_gives_what_is_there(tmp_path, suffix):
    path = write_video(tmp_path / f"a.{suffix}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 8 // 10])
    assert 0.5 < read(path).duration_s < 3.0
    assert frame_numbers(path, [0.2, 9]) == [2, None]


def test_a_damaged_frame_costs_only_itself(tmp_path):
    path = write_video(tmp_path / "a.mov", codec="png", pixels="rgb24")
    with av.open(str(path)) as container:
        start, size = [(packet.pos, packet.size) for packet in container.demux()][10]
    data = path.read_bytes()
    path.write_bytes(data[:start] + bytes(size) + data[start + size :])
    assert frame_numbers(path, [0.5, 2.0]) == [5, 20]


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.h264"])
@pytest.mark.parametrize("content", [b"", b"export const speed = 1;\n" * 50])
def test_other_files_are_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=r"video|frame"):
        read(tmp_path / name)


def test_sound_alone_is_refused(tmp_path):
    with wave.open(str(tmp_path / "a.avi"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(1600))
    with pytest.raises(InputError, match="no video stream"):
        read(tmp_path / "a.avi")


def test_pictures_are_matched_by_nearest_time(tmp_path):
    Image.new("L", (64, 48)).save(tmp_path / "1500000000.jpg")
    (tmp_path / "3000000000.jpg").write_text("damaged")
    frames = ImageSequence(tmp_path, 10**9).frames([0.0, 0.6, 2.0], 32)
    assert next(frames) is None
    time_s, picture = next(frames)
    assert (time_s, picture.size, picture.mode) == (0.5, (32, 24), "RGB")
    with pytest.raises(InputError, match=r"3000000000\.jpg is not a readable picture"):
        next(frames)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "mov", "ts", "h264", "avi"])
def test_a_frame_far_into_a_video_is_the_same_with_and_without_seeking(suffix, tmp_path):
    def draw(time_s):
        return np.full((16, 16, 3), round(time_s * 10) * 37 % 250, np.uint8)

    path = write_video(tmp_path / f"long.{suffix}", range(0, 90_000, 100), draw=draw)
    footage, times_s = read(path).footage[FRONT], [12.3, 12.5, 47.0, 89.9]
    assert footage.seekable == (suffix not in ("h264", "avi"))
    for time_s, (taken_s, picture) in zip(times_s, footage.frames(times_s, 16), strict=True):
        assert taken_s == pytest.approx(time_s, abs=0.01)
        assert picture.getpixel((8, 8))[0] == pytest.approx(draw(time_s)[0, 0, 0], abs=8)


def test_a_title_that_is_not_utf8_does_no_harm(tmp_path):
    path = write_video(tmp_path / "a.mkv")
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe9vf"))
    assert read(path).duration_s == pytest.approx(3)


@pytest.mark.parametrize("suffix", ["mkv", "avi"])
def test_a_file_that_is_cut_short_gives_its_part_and_says_so(suffix, tmp_path, caplog):
    path = write_video(tmp_path / f"a.{suffix}", range(0, 30_000, 100))
    assert read(path).duration_s == pytest.approx(30) and not caplog.messages
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    assert 0 < read(path).duration_s < 26
    assert "seems cut short" in caplog.text
