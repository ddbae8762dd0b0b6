"""Videos as recorders leave them. The expected values are those that were drawn into each file."""

import shutil
from fractions import Fraction

import av
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from drivecap.errors import InputError
from drivecap.scene.scene import FRONT
from drivecap.sources import find_sources
from tests.videos import remux, write_video

POSES = "time_s,x_m,y_m\n" + "".join(f"{tick / 10},{tick},0\n" for tick in range(101))


def read(path):
    (source,) = find_sources(path)
    return source.read()


def barcode(time_s):
    """Draws the time in tenths of a second as 16 bars, over a moving ramp."""
    picture = np.tile((np.arange(128) + round(time_s * 10))[:, None] % 256, (64, 1, 3)).astype(np.uint8)
    picture[:8] = 255 * np.repeat((round(time_s * 10) >> np.arange(16)) & 1, 8)[:, None]
    return picture


def shown_s(footage, times_s):
    return [
        frame and sum(2**bit for bit in range(16) if frame[1].getpixel((8 * bit + 4, 4))[0] > 127) / 10
        for frame in footage.frames(times_s, 128)
    ]


def timed(path, times_ms=range(0, 6000, 100), **options):
    steady_pattern = {"x264-params": "b-adapt=0:scenecut=0"} if "codec" not in options else None
    return write_video(path, times_ms, draw=barcode, encoding=steady_pattern, **options)


@pytest.fixture
def log(tmp_path):
    (tmp_path / "drive").mkdir()
    (tmp_path / "drive/poses.csv").write_text(POSES)
    return tmp_path / "drive"


def in_decode_order(folder):
    def restamp(number, packet):
        packet.pts = packet.dts = round(number / 10 / packet.time_base)
        return True

    with av.open(str(plain := timed(folder / "plain.mp4", range(0, 30_000, 100)))) as container:
        assert min(np.diff([packet.pts for packet in container.demux() if packet.size])) < 0
    return remux(folder / "a.mp4", plain, keep=restamp)


def between_key_frames(folder, suffix="ts"):
    return remux(folder / f"a.{suffix}", timed(folder / "plain.ts"), keep=lambda number, _: number >= 5)


def mirrored(folder, degrees=0, hflip=True):
    def corners(_):
        return np.array([[10, 80], [160, 240]], np.uint8).repeat(16, 0).repeat(32, 1)[..., None].repeat(3, 2)

    plain = write_video(folder / "plain.mp4", [0, 100], draw=corners)
    return remux(folder / "a.mp4", plain, prepare=lambda s: s.set_display_rotation(degrees, hflip=hflip))


def with_cover(folder):
    cover = write_video(folder / "cover.mkv", [0], codec="mjpeg", pixels="yuvj420p")
    return remux(folder / "a.mkv", cover, timed(folder / "plain.mkv"))


def with_clock_jump(folder):
    return timed(folder / "a.mp4", [*range(0, 2000, 100), *range(602_000, 604_000, 100)])


def flat(path, yuv, **tags):
    """Writes one 10-bit color, losslessly."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("ffv1", rate=10, width=16, height=16, pix_fmt="yuv444p10le")
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
        frame = av.VideoFrame(16, 16, "yuv444p10le")
        for plane, level in zip(frame.planes, yuv, strict=True):
            plane.update(np.full(plane.buffer_size // 2, round(level), "<u2"))
        container.mux([*stream.encode(frame), *stream.encode()])
    return path


def hdr(folder, transfer=16, signal=(0.474, 0.289, 0.214)):
    luma = np.dot([0.2627, 0.678, 0.0593], signal)
    yuv = 64 + 876 * luma, 512 + 896 * (signal[2] - luma) / 1.8814, 512 + 896 * (signal[0] - luma) / 1.4746
    return flat(folder / "a.mkv", yuv, color_trc=transfer, color_primaries=9, colorspace=9, color_range=1)


def color(path):
    return next(read(path).footage[FRONT].frames([0], 16))[1].getpixel((8, 8))


def test_stamps_in_decode_order_give_the_right_frames(tmp_path):
    footage = read(in_decode_order(tmp_path)).footage[FRONT]
    every = [tick / 10 for tick in range(300)]
    assert shown_s(footage, every) == every
    assert shown_s(footage, [13.3, 29.5]) == [13.3, 29.5]


@pytest.mark.parametrize("suffix", ["ts", "mkv"])
def test_a_start_between_key_frames_keeps_the_times(suffix, tmp_path):
    path = between_key_frames(tmp_path, suffix)
    with av.open(str(tmp_path / "plain.ts")) as container:
        stamps = [packet.pts for packet in container.demux() if packet.size]
    start_s = (stamps[5] - stamps[0]) / 90_000  # The file starts at its first packet's stamp.
    expected_s = [2.0, round(2.5 + start_s, 1), round(5 + start_s, 1)]
    assert shown_s(read(path).footage[FRONT], [0, 2.5, 5]) == expected_s


@pytest.mark.parametrize("hflip", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_every_display_matrix_is_applied(turns, hflip, tmp_path):
    ((_, picture),) = read(mirrored(tmp_path, 90 * turns, hflip)).footage[FRONT].frames([0], 64)
    expected = np.rot90([[10, 80], [160, 240]], turns)[:, :: -1 if hflip else 1]
    assert picture.size == ((32, 64) if turns % 2 else (64, 32))
    assert np.asarray(picture.resize((2, 2), Image.Resampling.BOX))[..., 0] == pytest.approx(expected, abs=6)


def test_a_cover_picture_is_not_the_footage(tmp_path):
    scene = read(with_cover(tmp_path))
    assert (list(scene.footage), scene.duration_s) == ([FRONT], pytest.approx(6))
    assert shown_s(scene.footage[FRONT], [4.2]) == [4.2]


@pytest.mark.parametrize(
    ("transfer", "signal", "expected"),
    [
        # These are the levels of ordinary red, and of white paper at 203 nits, by ITU-R BT.2408.
        (16, (0.474, 0.289, 0.214), (200, 30, 30)),
        (18, (0.604, 0.222, 0.131), (200, 30, 30)),
        (16, (0.58, 0.58, 0.58), (250, 250, 250)),
        (18, (0.75, 0.75, 0.75), (250, 250, 250)),
    ],
)
def test_hdr_colors_are_near_the_ordinary_ones(transfer, signal, expected, tmp_path):
    assert color(hdr(tmp_path, transfer, signal)) == pytest.approx(expected, abs=8)


def test_bt709_in_full_range_keeps_its_colors(tmp_path):
    red, green, blue = np.array([30, 200, 60]) / 255
    luma = 0.2126 * red + 0.7152 * green + 0.0722 * blue
    yuv = 1023 * luma, 512 + 1023 * (blue - luma) / 1.8556, 512 + 1023 * (red - luma) / 1.5748
    assert color(flat(tmp_path / "a.mkv", yuv, colorspace=1, color_range=2)) == pytest.approx(
        (30, 200, 60), abs=3
    )


def test_a_slow_cameras_frame_lasts_until_the_next_is_due(tmp_path, log):
    def slow_down(number, packet):
        packet.time_base = Fraction(50 * packet.time_base)
        return True

    path = remux(log / "front.mp4", timed(tmp_path / "plain.mp4", [0, 100]), keep=slow_down)
    assert shown_s(read(path).footage[FRONT], [0.5, 9.5, 12]) == [0, 0.1, None]
    assert shown_s(read(log).footage[FRONT], [2, 3.5]) == [0, 0.1]


def test_a_clock_jump_is_a_named_gap(tmp_path, caplog):
    footage = read(with_clock_jump(tmp_path)).footage[FRONT]
    assert shown_s(footage, [1.5, 300, 603]) == [1.5, None, 603]
    assert "a.mp4 has a gap with no pictures from 2.0 to 602.0 s" in caplog.text


def test_clips_keep_to_the_pictures_that_exist(tmp_path, library):
    from benchmarks.clips import clips_and_events

    _, clips, _ = clips_and_events(find_sources(with_clock_jump(tmp_path)), library)
    assert clips[["start_s", "end_s"]].to_numpy().round().tolist() == [[0, 2], [602, 604]]


def test_a_clock_that_is_set_by_years_plays_on(tmp_path):
    def set_clock(number, packet):
        packet.pts = packet.dts = packet.pts + (10**12 if number >= 20 else 0)
        return True

    plain = timed(tmp_path / "plain.mkv", codec="ffv1")
    scene = read(remux(tmp_path / "a.mkv", plain, keep=set_clock))
    assert (scene.duration_s, shown_s(scene.footage[FRONT], [1, 5])) == (pytest.approx(6, abs=0.01), [1, 5])


def test_each_stream_is_a_camera_alone_and_in_a_log(tmp_path, log):
    rear = write_video(tmp_path / "rear.mkv", range(0, 6000, 100), draw=lambda time_s: barcode(time_s + 100))
    path = remux(log / "dashcam.mkv", timed(tmp_path / "front.mkv"), rear)
    for scene in (read(path), read(log)):
        assert {name: shown_s(each, [3]) for name, each in scene.footage.items()} == {
            FRONT: [3],
            "camera_2": [103],
        }


@pytest.mark.parametrize(("name", "codec"), [("a.hevc", "libx265"), ("a.flv", "libx264"), ("a.wmv", "wmv2")])
def test_recorders_formats_are_read_alone_and_in_a_log(name, codec, log):
    path = timed(log / name, range(0, 1000, 100), codec=codec)
    assert shown_s(read(path).footage[FRONT], [0.7]) == shown_s(read(log).footage[FRONT], [0.7]) == [0.7]


def test_footage_that_is_not_read_is_named(tmp_path, log, caplog):
    video = timed(tmp_path / "a.mp4", [0, 100])
    (log / "extra").mkdir()
    unread = [tmp_path / "a.lrv", log / "front.rec", log / "extra/rear.mp4"]
    for path in unread:
        shutil.copy(video, path)
    (tmp_path / "notes.dat").write_text("Good morning. " * 100)
    assert len(find_sources(tmp_path)) == 2
    assert sorted(message.partition(" is left out: ")[0] for message in caplog.messages) == sorted(
        map(str, unread)
    )
    with pytest.raises(InputError, match=r"end its name in \.mp4"):
        find_sources(unread[0])


@pytest.mark.parametrize("size_is_unwritten", [False, True])
def test_an_mp4_that_a_power_cut_left_unfinished_is_named(size_is_unwritten, log, caplog):
    data = timed(path := log / "front.mp4").read_bytes()
    data = data[: data.index(b"moov") - 200]
    mdat = data.index(b"mdat")
    path.write_bytes(data[: mdat - 4] + bytes(4) + data[mdat:] + bytes(999) if size_is_unwritten else data)
    with pytest.raises(InputError, match=r"unfinished MP4.*power cut"):
        read(path)
    assert read(log).ego is not None
    assert "front.mp4 gives no pictures: it is an unfinished MP4" in caplog.text


def test_any_part_of_an_mp4_is_read_or_refused_in_a_sentence(tmp_path):
    data = timed(path := tmp_path / "a.mp4", range(0, 500, 100)).read_bytes()
    for size in np.random.default_rng(0).integers(12, data.index(b"moov") + 8, 20):
        path.write_bytes(data[:size])
        with pytest.raises(InputError, match="unfinished MP4"):
            read(path)


@pytest.mark.parametrize(
    "make", [in_decode_order, between_key_frames, mirrored, with_cover, with_clock_jump, hdr]
)
def test_a_migration_can_tell_what_the_release_read_wrongly(make, tmp_path):
    from drivecap.library.migrations.to_format_2.videos import reads_differently

    assert reads_differently(make(tmp_path))
    assert not any(
        map(reads_differently, [*tmp_path.glob("plain.*"), write_video(tmp_path / "b.mp4", rotation=90)])
    )


def write_pictures(folder, names):
    folder.mkdir(parents=True, exist_ok=True)
    for number, name in enumerate(names):
        Image.fromarray(barcode(number / 2)).save(folder / name)
    return folder


COUNTED = [f"frame{number}.png" for number in range(7, 15)]
HALVES_S = np.arange(8) / 2
NOON = pd.Timestamp("2024-05-31 12:00")


@pytest.mark.parametrize(
    ("names", "files"),
    [
        (COUNTED, {"calibration.csv": "fps\n2\n"}),
        (COUNTED, {"timestamps.txt": "\n".join(f"{time_s:e}" for time_s in HALVES_S)}),
        (COUNTED, {"times.txt": "\n".join(f"2024-05-31 12:00:0{time_s}" for time_s in HALVES_S)}),
        (COUNTED, {"timestamps.csv": "frame,time_ms\n" + "".join(f"{n},{500 * n}\n" for n in range(8))}),
        ([f"{time_s:.2f}.png" for time_s in HALVES_S], {}),
        ([f"cam2_{500 * number}ms.png" for number in range(8)], {}),
        ([f"{NOON + pd.Timedelta(seconds=time_s):%Y%m%d_%H%M%S_%f}.png" for time_s in HALVES_S], {}),
        *(([f"{round((1717156800 + s) * 10**digits)}.png" for s in HALVES_S], {}) for digits in (3, 6, 9)),
    ],
)
def test_numbered_pictures_with_times_are_footage(names, files, tmp_path):
    folder = write_pictures(tmp_path / "in/frames", names)
    for name, text in files.items():
        (folder / name).write_text(text)
    scene = read(tmp_path / "in")
    assert scene.duration_s == pytest.approx(4)
    assert shown_s(scene.footage[FRONT], [0, 1.6, 3.9, 6]) == [0, 1.5, 3.5, None]


def test_folders_of_pictures_are_a_logs_cameras(log):
    write_pictures(log / "front", COUNTED).joinpath(COUNTED[2]).unlink()
    write_pictures(log / "rear/images", [f"{4 + time_s:.1f}.png" for time_s in HALVES_S])
    (log / "calibration.csv").write_text("camera,rate_hz,video_start_s\nfront,2,1\n")
    footage = read(log).footage
    assert shown_s(footage[FRONT], [0, 1, 4.5]) == [None, 0, 3.5]
    assert shown_s(footage["rear"], [3, 5]) == [None, 1]
    (source,) = find_sources(log)
    assert len(source.files()) == 2 + 7 + 8


def test_numbered_pictures_without_times_are_named_and_change_nothing(tmp_path, log, caplog):
    (source,) = find_sources(log)
    fingerprint = source.fingerprint()
    write_pictures(log / "front", COUNTED)
    write_pictures(tmp_path / "sequence", COUNTED)
    assert not read(tmp_path).footage
    assert source.fingerprint() == fingerprint
    assert f"{tmp_path / 'sequence'} is left out" in caplog.text
    assert f"{log / 'front'} are left out" in caplog.text


def test_times_that_do_not_fit_the_pictures_are_refused(tmp_path):
    (write_pictures(tmp_path / "frames", COUNTED) / "timestamps.txt").write_text("0\n1\n")
    with pytest.raises(InputError, match="2 times for the 8 pictures"):
        read(tmp_path)


def test_photos_are_not_footage(tmp_path, log, caplog):
    (photos := tmp_path / "photos").mkdir()
    for number, clock in enumerate(["101500", "101503", "101542", "113007", "113009"]):
        Image.new("RGB", (30 + number, 20)).save(photos / f"IMG_20240531_{clock}.jpg")
    assert [source.log_id for source in find_sources(tmp_path)] == ["drive"]
    assert not caplog.messages
