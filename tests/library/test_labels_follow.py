"""Labels and saved stretches belong to their recording, and to no other."""

import json
import shutil

import numpy as np
import pytest

from drivecap.library.store import Store
from tests.fixes import nmea, receive, town_drive
from tests.logs import write_monday
from tests.running import drivecap, search
from tests.sources.test_odd_bags import odometry, write_parts
from tests.videos import write_road, write_video

ACCEPTED, UNJUDGED = ("cut_in", 5.5, "accepted", True), ("cut_in", 5.5, "", True)


@pytest.fixture
def monday(index, reviewer, tmp_path):
    """An indexed log with an accepted cut-in, an added stop and a saved stretch."""
    index(write_monday(tmp_path / "logs" / "monday").parent)
    reviewer.judge("monday", "cut_in", "accepted")
    reviewer.add("monday", "stop", 9)
    reviewer.save("monday", 4, 7)
    return tmp_path / "logs" / "monday"


def unplaced(library):
    notes = json.loads(drivecap("labels", "--unplaced", "--json", "--library", library.root).stdout)
    return [(each["log_id"], each["kind"]) for each in notes["labels"]], len(notes["saved"])


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("tuesday", {}),
        ("monday", {"end_s": 14}),
        ("tuesday", {"end_s": 14}),
        ("monday", {"end_s": 11}),
        ("monday", {"track_id": "tracked again"}),
    ],
    ids=["renamed", "continued", "renamed and continued", "cut", "new track ids"],
)
def test_notes_follow_their_log(name, changes, monday, index, reviewer):
    write_monday(monday.rename(monday.with_name(name)), **changes)
    index(monday.parent)
    assert reviewer.events(name) == [ACCEPTED, ("stop", 9, "accepted", False)]
    assert reviewer.saved() == [(name, 4, 7)]


@pytest.mark.parametrize("clock_s", [0, 1_700_000_000.05])
def test_notes_move_with_the_start_of_a_log(clock_s, index, reviewer, tmp_path):
    log = write_monday(tmp_path / "monday", start_s=2, clock_s=clock_s)
    index(log)
    reviewer.judge("monday", "cut_in", "accepted")
    reviewer.save("monday", 2, 5)
    assert reviewer.events("monday") == [("cut_in", 3.5, "accepted", True)]
    index(write_monday(log, clock_s=clock_s))
    assert (reviewer.events("monday"), reviewer.saved()) == ([ACCEPTED], [("monday", 4, 7)])


def test_a_carried_label_can_be_changed_and_outlives_further_edits(monday, index, reviewer, library):
    index(write_monday(monday, end_s=14))
    reviewer.judge("monday", "cut_in", "rejected")
    index(write_monday(monday, end_s=16))
    assert reviewer.events("monday") == [("cut_in", 5.5, "rejected", True), ("stop", 9, "accepted", False)]
    assert unplaced(library) == ([], 0)


def test_a_log_that_is_continued_keeps_its_notes_though_a_copy_stays_as_it_was(
    monday, index, reviewer, tmp_path
):
    index(shutil.copytree(monday, tmp_path / "backup"))
    index(write_monday(monday, end_s=14))
    assert reviewer.events("monday")[0] == reviewer.events("backup")[0] == ACCEPTED


def test_a_note_that_cannot_be_placed_is_kept_and_listed_until_it_can(monday, index, reviewer, library):
    result = index(write_monday(monday, end_s=3))
    assert reviewer.events("monday") == [] == reviewer.saved()
    assert unplaced(library) == ([("monday", "cut_in"), ("monday", "stop")], 1)
    assert (
        "monday  5.5 s  accepted cut_in left by 007  (unplaced)"
        in drivecap("labels", "--library", library.root).stdout
    )
    assert reviewer.client.get("/api/library").json()["unplaced_notes"] == 3
    assert result.exit_code == 0
    index(write_monday(monday))
    assert reviewer.events("monday")[0] == ACCEPTED and unplaced(library) == ([], 0)


def test_another_drive_in_a_logs_place_gets_none_of_its_notes(monday, index, reviewer, library):
    index(write_monday(monday, speed_mps=20))
    assert (reviewer.events("monday"), reviewer.saved()) == ([UNJUDGED], [])
    assert unplaced(library) == ([("monday", "cut_in"), ("monday", "stop")], 1)


def test_a_variant_in_a_logs_place_gets_only_the_notes_that_hold_for_it(monday, index, reviewer, library):
    index(write_monday(monday, cuts_in=False))
    assert reviewer.events("monday") == [("stop", 9, "accepted", False)]
    assert unplaced(library) == ([("monday", "cut_in")], 0)


def test_variants_of_a_simulation_share_no_labels(index, reviewer, tmp_path):
    write_monday(tmp_path / "sim/A/run1"), write_monday(tmp_path / "sim/B/run1", cuts_in=False)
    index(tmp_path / "sim")
    reviewer.judge("A/run1", "cut_in", "accepted")
    reviewer.add("A/run1", "stop", 9)
    assert reviewer.events("B/run1") == []
    index("--remove", tmp_path / "sim/A")
    index(tmp_path / "sim/B")
    assert reviewer.events("B/run1") == []


def test_videos_with_the_same_first_megabyte_share_no_labels(index, reviewer, tmp_path):
    def noise(time_s):
        return np.random.default_rng(round(time_s * 10)).integers(0, 255, (240, 320, 3), np.uint8)

    opening = write_video(tmp_path / "opening.ts", range(0, 5000, 100), draw=noise).read_bytes()
    assert len(opening) > 2**20
    (tmp_path / "in").mkdir()
    for name, color in (("a.ts", "red"), ("b.ts", "blue")):
        rest = write_road(tmp_path / "rest.ts", 3, **{color: (0, 2)}).read_bytes()
        (tmp_path / "in" / name).write_bytes(opening + rest)
    index(tmp_path / "in", "--params", "index.regions=none")
    reviewer.add("a.ts", "turn", 6)
    assert reviewer.events("b.ts") == []


def test_notes_follow_a_video_that_is_still_being_recorded(index, reviewer, tmp_path):
    video = write_road(tmp_path / "in/cam.ts", red=(3, 5))
    index(video.parent)
    reviewer.add("cam.ts", "turn", 4)
    video.with_name("day.ts").write_bytes(
        video.read_bytes() + write_road(tmp_path / "more.ts", 3).read_bytes()
    )
    video.unlink()
    index(video.parent)
    assert reviewer.events("day.ts") == [("turn", 4, "accepted", False)]


def test_notes_alone_are_enough_to_restore_a_library(monday, colors, library, tmp_path):
    fresh = tmp_path / "fresh"
    write_monday(moved := monday.rename(tmp_path / "elsewhere"), end_s=14)
    drivecap("index", moved, "--library", fresh)
    shutil.copy(library.root / "notes.db", fresh)
    drivecap("index", "--library", fresh)
    assert search(fresh, "--kind", "cut_in")[0]["events"][0]["verdict"] == "accepted"


def test_a_variant_that_began_as_a_copy_has_its_own_notes(monday, index, reviewer):
    variant = shutil.copytree(monday, monday.with_name("variant"))
    index(monday.parent)
    (variant / "tracks.csv").write_text((monday / "tracks.csv").read_text().replace("car", "truck"))
    index(monday.parent)
    assert reviewer.events("variant") == [UNJUDGED]
    reviewer.judge("variant", "cut_in", "rejected")
    index(monday.parent)
    assert (reviewer.events("monday")[0], reviewer.saved()) == (ACCEPTED, [("monday", 4, 7)])


def test_a_new_variant_in_the_folder_that_a_log_was_moved_from_gets_no_notes(
    monday, index, reviewer, tmp_path
):
    index(monday.rename(tmp_path / "kept"))
    index(write_monday(monday, cuts_in=False))
    assert (reviewer.events("monday"), reviewer.saved()) == ([], [("kept", 4, 7)])


def test_one_vehicle_that_differs_among_many_makes_another_drive(index, reviewer, tmp_path):
    for name, cuts_in in (("A", True), ("B", False)):
        with (write_monday(tmp_path / "sim" / name, cuts_in=cuts_in) / "tracks.csv").open("a") as tracks:
            tracks.writelines(f"{t},parked {n},car,{6 * n},-6\n" for n in range(60) for t in range(12))
    index(tmp_path / "sim")
    reviewer.add("A", "cut_out", 6)
    index("--remove", tmp_path / "sim/A")
    assert reviewer.events("B") == []


def test_notes_stay_with_a_video_that_gains_and_loses_a_gps_track(index, reviewer, tmp_path):
    video = write_road(tmp_path / "videos" / "a.mp4", seconds=20)
    index(video.parent)
    reviewer.add("a.mp4", "cut_in", 3)
    reviewer.save("a.mp4", 4, 7)
    added = ("cut_in", 3, "accepted", False)
    time_s, position_m = town_drive()
    video.with_suffix(".nmea").write_text(nmea(receive(time_s[:201], position_m[:201], doppler=True)))
    index(video.parent)
    events = reviewer.events("a.mp4")
    assert (events[0], [event[0] for event in events[1:]]) == (added, ["hard_braking", "stop"])
    video.with_suffix(".nmea").unlink()
    index(video.parent)
    assert (reviewer.events("a.mp4"), reviewer.saved()) == ([added], [("a.mp4", 4, 7)])


def test_labels_on_single_parts_follow_into_the_whole_bag(index, reviewer, library, tmp_path):
    parts = write_parts(tmp_path / "bags", [f"run_{number}.mcap" for number in range(3)], odometry())
    index(*parts)
    reviewer.judge("run_0.mcap", "stop", "rejected")
    reviewer.save("run_1.mcap", 2, 5)
    index(tmp_path / "bags")
    (recording,) = Store(library).recordings().values()
    assert recording.duration_s == 60
    assert [(kind, verdict) for kind, _, verdict, _ in reviewer.events(recording.log_id) if verdict] == [
        ("stop", "rejected")
    ]
    assert reviewer.saved() == [(recording.log_id, 44, 47)]
    assert unplaced(library) == ([], 0)
