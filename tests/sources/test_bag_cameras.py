"""Cameras in bags as recorders store them: video, planar YUV, mosaics, and fewer bits than 16."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from drivecap.scene.scene import FRONT
from drivecap.sources import find_one_scene
from drivecap.sources.decoding.images import read_image, read_photo
from tests import bags
from tests.sources.readers import STEADY, straight_drive

IMAGE, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
FOXGLOVE, FFMPEG = "foxglove_msgs/msg/CompressedVideo", "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
RED, BLUE = (220, 30, 30), (30, 30, 220)
PICTURE = np.repeat(np.array([[RED] * 32 + [BLUE] * 32], np.uint8), 48, axis=0)


def message(time_s, kind, topic="/front/image_raw", **values):
    header = bags.header(time_s, "front")
    return time_s, topic, kind, {"header": header, "timestamp": header["stamp"], "frame_id": "front"} | values


def pictures_of(path, messages, times_s=(0.0,)):
    footage = find_one_scene(bags.write_messages(path, messages)).footage[FRONT]
    return [picture for _, picture in footage.frames(times_s, 64)]


def assert_red_and_blue(picture):
    assert picture.size == (64, 48)
    np.testing.assert_allclose([picture.getpixel((x, 24)) for x in (12, 52)], [RED, BLUE], atol=14)


@pytest.mark.parametrize("case", ["h264_compressed_video", "img_bayer_jpeg", "img_bayer12in16"])
def test_odd_drives(shared_data, case):
    for time_s, picture in (
        find_one_scene(shared_data / "odd_drives" / case).footage[FRONT].frames([9, 31], 64)
    ):
        assert time_s in (9, 31)
        assert picture.getpixel((12, 24)) == pytest.approx(RED, abs=14)
        assert picture.getpixel((52, 24))[2] > 190


def encoded(encoder, options):
    """Twelve seconds at 10 Hz, in which frame N is gray of level 2 N. Returns each packet after its N."""
    context = av.CodecContext.create(encoder, "w")
    context.width, context.height, context.pix_fmt, context.time_base = 64, 64, "yuv420p", Fraction(1, 10)
    quiet = ":log-level=none:pools=none" * (encoder == "libx265")
    context.options = {f"{encoder[3:]}-params": f"scenecut=0:qp=10:{options}{quiet}"}
    packets = []
    for number in range(120):
        frame = av.VideoFrame.from_ndarray(np.full((64, 64, 3), 2 * number, np.uint8), "rgb24")
        frame.pts = number
        packets += context.encode(frame)
    return [(packet.pts, bytes(packet)) for packet in [*packets, *context.encode(None)]]


@pytest.mark.parametrize(
    ("name", "kind", "words", "encoder", "options", "trait"),
    [
        ("a.mcap", FOXGLOVE, "h264", "libx264", "keyint=1000:bframes=0", ""),
        ("a.db3", FOXGLOVE, "h265", "libx265", "keyint=25:bframes=0", "starts between key frames"),
        ("a.bag", COMPRESSED, "H264", "libx264", "keyint=25:bframes=0", "starts between key frames"),
        ("a.mcap", COMPRESSED, "h264", "libx264", "keyint=25:bframes=0", "parameters come once"),
        ("a.db3", FFMPEG, "libx264", "libx264", "keyint=25:bframes=2:b-adapt=0", ""),
        ("a.mcap", FFMPEG, "hevc_nvenc", "libx265", "keyint=25:bframes=2:b-adapt=0", ""),
        ("a.mcap", FOXGLOVE, "h264", "libx264", "keyint=25:bframes=2:b-adapt=0", "stamped as sent"),
    ],
)
def test_a_video_topic_shows_each_moment_from_any_start(tmp_path, name, kind, words, encoder, options, trait):
    packets = encoded(encoder, options)
    messages = list(bags.odometry(straight_drive("x", STEADY[:120])))
    for sent, (number, data) in enumerate(packets):
        if trait == "parameters come once" and sent and b"\0\0\1\x65" in data:
            data = data[data.index(b"\0\0\1\x65") :]
        if sent > 4 or trait != "starts between key frames":
            time_s = (sent if trait == "stamped as sent" else number) / 10
            _, *rest = message(time_s, kind, "/front/video", format=words, encoding=words, data=list(data))
            messages.append((sent / 10, *rest))
    footage = find_one_scene(bags.write_messages(tmp_path / name, messages)).footage[FRONT]
    for times_s in ([2.6, 2.7, 2.8, 9.9], [4.9], [7.4, 7.5], [11.8]):
        for wanted_s, (time_s, picture) in zip(times_s, footage.frames(times_s, 32), strict=True):
            assert time_s == pytest.approx(wanted_s)
            assert picture.getpixel((9, 9))[1] == pytest.approx(20 * wanted_s, abs=1.5)
    assert (next(footage.frames([1.0], 32)) is None) == (trait == "starts between key frames")


@pytest.mark.parametrize(
    ("encoding", "height", "step"),
    [
        *[(name, 48, 64) for name in ("nv12", "NV21", "i420", "yv12", "nv16", "nv24")],
        *[("nv12", 72, 64), ("nv12", 48, 96), ("nv12", 48, 80)],
    ],
)
def test_planar_yuv(tmp_path, encoding, height, step):
    y, u, v = av.VideoFrame.from_ndarray(PICTURE, "rgb24").reformat(format="yuv444p").to_ndarray()
    down, across = {"nv16": (1, 2), "nv24": (1, 1)}.get(encoding, (2, 2))
    colors = [plane[::down, ::across] for plane in ((v, u) if encoding in ("NV21", "yv12") else (u, v))]
    planes = [y, np.dstack(colors).reshape(48 // down, -1)] if encoding[0] in "nN" else [y, *colors]
    data = np.concatenate([np.pad(plane, ((0, 0), (0, 16 * (step == 80)))).ravel() for plane in planes])
    sent = message(0, IMAGE, width=64, height=height, step=step, encoding=encoding, data=data)
    assert_red_and_blue(*pictures_of(tmp_path / "a.db3", [sent]))


def mosaic(order):
    channels = np.tile(np.reshape(["rgb".index(letter) for letter in order], (2, 2)), (24, 32))
    return np.take_along_axis(PICTURE, channels[..., None], axis=2)[..., 0]


@pytest.mark.parametrize(
    ("words", "suffix", "levels"),
    [
        ("bayer_grbg8; jpeg compressed bayer_grbg8", ".jpg", mosaic("grbg")),
        ("bayer_bggr8; png compressed ", ".png", np.dstack([mosaic("bggr")] * 3)),
        ("bayer_gbrg16; png compressed ", ".png", mosaic("gbrg").astype("u2") << 4),
        ("bayer_rggb8; jpeg compressed bgr8", ".jpg", PICTURE[..., ::-1]),
        ("bgr16; png compressed bgr16", ".png", PICTURE[..., ::-1].astype("u2") << 2),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_mosaics_and_deep_pictures_inside_files(tmp_path, words, suffix, levels):
    sent = message(0, COMPRESSED, format=words, data=cv2.imencode(suffix, levels)[1])
    assert_red_and_blue(*pictures_of(tmp_path / "a.db3", [sent]))


@pytest.mark.parametrize(
    ("encoding", "bits", "order"),
    [("bayer_rggb16", 10, "<"), ("bayer_rggb12", 12, ">"), ("rgb16", 14, "<"), ("rgb16", 16, ">")],
)
def test_a_deep_camera_is_bright_and_its_tunnel_stays_dark(tmp_path, encoding, bits, order):
    levels = (PICTURE if encoding == "rgb16" else mosaic("rggb")).astype("u2") << (bits - 8)
    levels[0, 0] = 65535  # A hot pixel.
    values = {"width": 64, "height": 48, "step": levels[0].nbytes, "is_bigendian": order == ">"}
    messages = [
        message(time_s, IMAGE, encoding=encoding, data=shown.astype(f"{order}u2").view("u1"), **values)
        for time_s, shown in enumerate([levels // 8, levels, levels])
    ]
    dark, bright = pictures_of(tmp_path / "a.db3", messages, [0, 1])
    assert_red_and_blue(bright)
    assert dark.getpixel((12, 24))[0] == pytest.approx(220 / 8, abs=2)


def test_a_color_file_of_12_bits_in_16(tmp_path):
    cv2.imwrite(path := tmp_path / "a.png", PICTURE[..., ::-1].astype("u2") << 4)
    assert_red_and_blue(read_image(path, 64))
    assert_red_and_blue(read_photo(path, "a.png"))


def test_what_looks_like_a_camera_or_a_gps_and_is_not_read_is_named(tmp_path, caplog):
    store = bags.types(False)
    unknown = {"/side/packets": "theora_image_transport/msg/Packet", "/gps": "gps_msgs/msg/GPSFix"}
    for kind in unknown.values():
        store.register(bags.get_types_from_msg("std_msgs/Header header", kind))
    raw = {"width": 4, "height": 4, "step": 8, "data": np.zeros(32)}
    messages = [
        bags.jpeg(0, Image.fromarray(PICTURE)),
        message(0, FOXGLOVE, "/rear/video", format="h264", data=[0, 0, 0, 1, 0x41, 7, 7]),
        message(0, IMAGE, "/odd/image", encoding="raw12p", **raw),
        message(0, IMAGE, "/thermal/image", encoding="16UC1", **raw),
        message(0, IMAGE, "/depth/image", encoding="16UC1", **raw),
        *(message(0, kind, topic) for topic, kind in unknown.items()),
    ]
    assert list(find_one_scene(bags.write_messages(tmp_path / "a.mcap", messages)).footage) == [FRONT]
    named = {text.partition(" is left out")[0].split()[-1] for text in caplog.messages}
    assert named == {"/rear/video", "/odd/image", "/thermal/image", *unknown}
