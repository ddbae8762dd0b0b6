import os

import numpy as np
import pytest

from drivecap.errors import InputError
from drivecap.perception.zones import read_zones, write_zones, zones_file
from drivecap.sources import Source

CLEAN = "lines:\n  no: [[0.1, 0.5], [0.9, 0.5]]\nzones:\n  Bus lane: [[0, 0], [0.5, 0], [0.5, 1]]\n"


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "zones.yml").write_bytes(text.encode(encoding))
    return [
        (name, np.round(points, 3).tolist(), is_zone)
        for name, points, is_zone, _ in read_zones(tmp_path / "zones.yml")
    ]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN.replace("\n", "\r\n\r\n"), "utf-8-sig"),
        (CLEAN.replace("  ", "\t").replace("lines", "Lines"), "utf-16"),
        (
            "size: [200, 100]\nlines: {no: [[20, 50], [180, 50]]}\n"
            "zones: {Bus lane: [[0, 0], [100, 0], [100, 100]]}",
            "utf-8",
        ),
    ],
)
def test_the_file_reads_the_same_however_it_is_saved(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == [
        ("no", [[0.1, 0.5], [0.9, 0.5]], False),
        ("Bus lane", [[0, 0], [0.5, 0], [0.5, 1]], True),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lines: {exit: [[20, 50], [180, 50]]}", "state the picture's size"),
        ("size: [200, 100]\nlines: {exit: [[0, 0.5], [1, 0.5]]}", "in shares"),
        ("lines: {exit: [[0,1, 0,5], [0,9, 0,5]]}", "lines.exit"),
        ("lines: {exit: [[0.5, 0.5], [0.5, 0.5]]}", "has no length"),
        ("zones: {strip: [[0, 0], [0.5, 0.5], [1, 1]]}", "has no area"),
        ("lines: {a: [[0, 0], [1, 1]], A: [[0, 1], [1, 1]]}", "given twice"),
        ("lines: {a: {points: [[0, 0], [1, 1]], up: in}}", "'up' is none of points, left to right"),
        ("lines: {a: {points: [[0, 0.5], [1, 0.5]], left to right: in}}", "it is level"),
        ("lines: {a: {points: [[0, 0], [1, 1]], left to right: in, toward the camera: out}}", "or else"),
        ("lines: {a: {points: [[0, 0], [1, 1]], left to right: in, right to left: In}}", "same name"),
        ("lines: {a: {points: [[0, 0], [1, 1]], left to right: right to left}}", "cannot be the name"),
        ("lines: {a: {left to right: in}}", "points"),
        ("lanes: {}", "did you mean 'zones.yml.lines'"),
        ("- a", "must hold"),
        ("lines: [", "not valid YAML"),
        ("#" * 200_000, "larger than"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_a_videos_own_file_comes_before_its_folders(tmp_path):
    north, south = (Source(name, tmp_path / name, "video") for name in ("north.mp4", "south.mp4"))
    assert zones_file(north) is None
    for name in ("Zones.YAML", "north.zones.yml"):
        (tmp_path / name).touch()
    assert (zones_file(north).name, zones_file(south).name) == ("north.zones.yml", "Zones.YAML")


def test_the_names_of_directions_are_kept_when_the_file_is_written(tmp_path):
    north, points = Source("north.mp4", tmp_path / "north.mp4", "video"), [[0, 0], [1, 1]]
    read(tmp_path, f"lines: {{gate: {{Points: {points}, Towards-Camera: no, away from the camera: }}}}")

    def written(*names):
        write_zones(north, [("gate", points, False), ("new", points, False)], *names)
        return [dict(place.direction_names) for place in read_zones(zones_file(north))]

    assert written() == [{"toward_camera": "no"}, {}]
    assert written({"gate": {}, "new": {"left_to_right": "east"}}) == [{}, {"left_to_right": "east"}]


def line(name):
    return f"lines: {{{name}: [[0, 0], [1, 1]]}}"


def names(source):
    return [place.name for place in read_zones(zones_file(source))]


def save(path, text, at_s):
    path.write_text(text)
    os.utime(path, (at_s, at_s))


def test_the_app_and_the_user_edit_the_same_file(tmp_path):
    north = Source("north.mp4", tmp_path / "north.mp4", "video")
    write_zones(north, [("drawn", [[0, 0], [1, 1]], False)])
    (tmp_path / "north.zones.yml").write_text(f"{line('typed')}  # by hand")
    assert names(north) == ["typed"]
    write_zones(north, [("drawn", [[0, 0], [1, 1]], False)])
    assert names(north) == ["drawn"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["north.zones.yml", "north.zones.yml.bak"]


def test_of_two_files_the_later_counts_and_the_other_is_named(tmp_path, caplog):
    north = Source("north.mp4", tmp_path / "north.mp4", "video")
    save(tmp_path / "north.mp4.zones.yml", line("drawn"), 2000)
    save(tmp_path / "zones.yml", line("shared"), 1000)
    assert (names(north), caplog.text) == (["drawn"], "")
    save(tmp_path / "north.zones.yml", line("typed"), 3000)
    assert names(north) == ["typed"] and "and not from north.mp4.zones.yml" in caplog.text
    save(tmp_path / "zones.yml", line("edited"), 4000)
    assert names(north) == ["typed"] and "and not from zones.yml" in caplog.text
    write_zones(north, [])
    assert names(north) == [] and (tmp_path / "north.mp4.zones.yml.bak").read_text() == line("drawn")


def test_drawing_on_a_video_leaves_its_namesake_alone(tmp_path):
    mp4, mkv = (Source(name, tmp_path / name, "video") for name in ("north.mp4", "north.mkv"))
    mp4.path.touch(), mkv.path.touch()
    (tmp_path / "north.zones.yml").write_text(line("both"))
    write_zones(mp4, [("drawn", [[0, 0], [1, 1]], False)])
    assert (names(mp4), names(mkv)) == (["drawn"], ["both"])
