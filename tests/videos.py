"""Small video files, and an encoder that sees their colors."""

from datetime import UTC, datetime
from fractions import Fraction

import av
import numpy as np
from scipy import ndimage

from drivecap.models.objects import Objects

EVERY_TENTH_MS = range(0, 3000, 100)


def write_video(
    path,
    times_ms=EVERY_TENTH_MS,
    codec="libx264",
    pixels="yuv420p",
    rotation=0,
    draw=None,
    encoding=None,
    **options,
):
    """The top half's brightness is 8 times the frame's number; the bottom half is white. Or `draw` it."""
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate=10, options=encoding)
        stream.width, stream.height, stream.pix_fmt = 64, 48, pixels
        if set(np.diff(times_ms)) != {100}:
            stream.codec_context.time_base = Fraction(1, 1000)
        if draw:
            stream.height, stream.width, stream.gop_size = *draw(0).shape[:2], 20
        if rotation:
            stream.set_display_rotation(rotation)
        for number, time_ms in enumerate(times_ms):
            picture = np.full((48, 64, 3), 255, np.uint8)
            picture[:24] = 8 * number % 256
            picture = draw(time_ms / 1000) if draw else picture
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame.pts, frame.time_base = time_ms, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_dated_video(path, seconds=60, created_s=None):
    write_video(path, range(0, seconds * 1000 + 1, 1000))
    if created_s is not None:
        plain = path.rename(path.with_name("plain.mp4"))
        with av.open(str(plain)) as source, av.open(str(path), "w") as copy:
            copy.metadata["creation_time"] = datetime.fromtimestamp(created_s, UTC).isoformat()
            stream = copy.add_stream_from_template(source.streams.video[0])
            for packet in (packet for packet in source.demux() if packet.size):
                packet.stream = stream
                copy.mux(packet)
        plain.unlink()
    return path


COLORS = {"red": (230, 20, 20), "green": (20, 230, 20), "blue": (20, 20, 230)}


def road(**passes):
    """Draws a gray road on which a square of each named color drives by, from and to the given seconds."""

    def draw(time_s):
        picture = np.full((96, 128, 3), 90, np.uint8)
        for color, (start_s, end_s) in passes.items():
            if start_s <= time_s < end_s:
                left = round((time_s - start_s) / (end_s - start_s) * 104)
                picture[60:84, left : left + 24] = COLORS[color]
        return picture

    return draw


def write_road(path, seconds=12, **passes):
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_video(path, range(0, seconds * 1000, 100), draw=road(**passes))


class ColorEncoder:
    """Stands in for a trained model where a test needs to know which picture suits which words."""

    def __init__(self, *_):
        self.seen = 0

    def pictures(self, pictures):
        self.seen += len(pictures)
        rows = np.array([[*(np.asarray(picture) > 170).mean(axis=(0, 1)), 0.02] for picture in pictures])
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def texts(self, texts):
        # A gray picture is like a road, and no picture is like anything else.
        colors = np.array([[color in text.split() for color in COLORS] for text in texts], float)
        is_unseen = [not (any(row) or "road" in text) for row, text in zip(colors, texts, strict=True)]
        rows = np.column_stack([colors, 0.05 - 0.1 * np.array(is_unseen)])
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def see_colors(monkeypatch):
    """Make every search encoder one that sees red, green and blue, and return it."""
    encoder = ColorEncoder()
    for loader in ("OpenClipEncoder", "TransformersEncoder"):
        monkeypatch.setattr(f"drivecap.models.pretrained_encoders.{loader}", lambda *_: encoder)
    monkeypatch.setattr("drivecap.models.converted_encoder.ConvertedEncoder", lambda *_: encoder)
    return encoder


class ColorDetector:
    """Stands in for a trained detector: red patches are cars, green ones buses, and blue ones people."""

    name = "colors"
    labels = ("car", "bus", "person")
    streams = 1

    def __init__(self):
        self.seen = 0

    def objects(self, picture, min_score):
        self.seen += 1
        size = np.tile(picture.shape[1::-1], 2)
        found = [
            ((columns.start, rows.start, columns.stop, rows.stop) / size, label)
            for label, color in enumerate(COLORS.values())
            for rows, columns in ndimage.find_objects(
                ndimage.label(np.abs(picture - np.int16(color)).max(axis=2) < 70)[0]
            )
            if min(rows.stop - rows.start, columns.stop - columns.start) > 3
        ]
        boxes = np.reshape([box for box, _ in found], (-1, 4))
        return Objects(boxes, np.full(len(found), 0.99), np.array([label for _, label in found], int))


def remux(target, *videos, keep=lambda number, packet: True, prepare=lambda stream: None, **options):
    """Copy videos into one file, a stream each. `keep` may change a packet, and says whether it stays."""
    with av.open(str(target), "w", **options) as output:
        inputs = [av.open(str(video)) for video in videos]
        streams = [output.add_stream_from_template(each.streams.video[0]) for each in inputs]
        prepare(streams[0])
        for container, stream in zip(inputs, streams, strict=True):
            with container:
                for number, packet in enumerate(container.demux(video=0)):
                    if packet.size and keep(number, packet):
                        packet.stream = stream
                        output.mux(packet)
    return target
