"""Searches in which one road user must both look a certain way and do something."""

import drivecap as api
from tests.running import drivecap
from tests.videos import write_road


def test_a_vehicle_is_not_called_red_for_another_that_is_in_the_same_frames(library, colors, tmp_path):
    video = write_road(tmp_path / "north.mp4", 9, green=(0, 4), red=(2, 8))
    (tmp_path / "north.zones.yml").write_text("size: [100, 100]\nlines:\n  gate: [[70, 10], [70, 97]]\n")
    assert drivecap("index", video, "--library", library.root).exit_code == 0
    search = api.open_library(library.root).search
    _, red = sorted(each.events[0].time_s for each in search("a vehicle crosses gate"))
    (found,) = search("a red vehicle crosses gate")
    assert found.events[0].time_s == red and all(why[0].isupper() for why in found.why)
