"""Who counts as being on the way ahead, on constructed logs."""

import numpy as np
import pandas as pd
import pytest

from drivecap.explanation.causes import NOT_SHOWN, justification
from drivecap.explanation.logged import LoggedDrive
from drivecap.maneuvers import DetectionSettings
from drivecap.sources import find_one_scene
from tests.logs import write_monday

TIME_S = np.arange(0, 10, 0.2).round(1)
WAITS = (TIME_S - 6).clip(0) ** 2
DRIVES = 5 * TIME_S - 20


def reason(folder, ego_x_m, category, x_m, y_m, heading_rad=0.0, time_s=4, event_filter=None):
    write_monday(folder)
    pd.DataFrame({"time_s": TIME_S, "x_m": ego_x_m, "y_m": 0, "heading_rad": 0}).to_csv(
        folder / "poses.csv", index=False
    )
    other = {"track_id": "1", "category": category, "x_m": x_m, "y_m": y_m, "heading_rad": heading_rad}
    pd.DataFrame({"time_s": TIME_S} | other).to_csv(folder / "tracks.csv", index=False)
    drive = LoggedDrive(find_one_scene(folder), DetectionSettings(), 3, event_filter)
    return justification(drive.action(drive.plan(time_s), time_s), drive.surroundings(time_s))


@pytest.mark.parametrize(
    ("ego_x_m", "other", "words"),
    [
        (WAITS, ("car", 11, 6 * (TIME_S - 5), np.pi / 2), "still waiting, because a vehicle is crossing"),
        (0 * TIME_S, ("car", 11, 6 * (TIME_S - 5), np.pi / 2), "Because a vehicle is crossing"),
        (0 * TIME_S, ("cyclist", 9, 3 * (5 - TIME_S), -np.pi / 2), "Because a cyclist is crossing"),
        (WAITS, ("car", 11, 6 * (TIME_S - 2), np.pi / 2), "is clear"),  # It has passed.
        (WAITS, ("car", -9, 6 * (TIME_S - 5), np.pi / 2), "is clear"),  # It crosses behind.
        (WAITS, ("car", 40 - 6 * TIME_S, 3.5, np.pi), "is clear"),  # It comes the other way in its own lane.
        (DRIVES, ("car", 15, -3), "is clear"),  # It is parked at the side.
        (DRIVES, ("bus", 15, -6.5, np.pi / 2), NOT_SHOWN),  # Only its nose is in the lane.
        (DRIVES, ("construction_cone", 28, 0.3), NOT_SHOWN),
    ],
)
def test_the_lane_is_clear_only_if_nothing_is_in_it_or_about_to_be(tmp_path, ego_x_m, other, words):
    assert words in reason(tmp_path, ego_x_m, *other)


def test_a_rejected_crossing_does_not_come_back_in_other_words(tmp_path):
    walker = (tmp_path, 0 * TIME_S, "pedestrian", 9, 1.4 * (TIME_S - 4.5), np.pi / 2)
    assert "pedestrian is crossing" in reason(*walker)
    assert reason(*walker, event_filter=lambda events: events[:0]) == NOT_SHOWN
