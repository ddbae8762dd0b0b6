"""A stretch in which the detector cannot tell is shown as that wherever its events are."""

import pytest

import drivecap as api
from drivecap.captions.facts import facts_by_clip
from drivecap.library.opening import open_or_start
from drivecap.library.scenes import Scenes
from drivecap.library.store import Store
from tests.logs import write_monday
from tests.reviewing import Reviewer
from tests.running import drivecap, read

TRACKS_FROM_S = 9


@pytest.fixture
def late(tmp_path):
    return write_monday(tmp_path / "logs/late", end_s=30, tracks_from_s=TRACKS_FROM_S)


def test_detect_names_the_first_stretch_and_counts_the_others(late, tmp_path):
    write_monday(late.with_name("later"), end_s=30, tracks_from_s=12)
    said = drivecap("detect", late.parent, "--out", tmp_path / "events.csv").stderr
    assert "In late from 0.0 to 9.0 s, and for 12 s in 1 more part of the logs, " in said
    with pytest.warns(UserWarning, match="In late from 0.0 to 9.0 s, .* unknown: .*cut_in"):
        api.detect(late)


def test_the_app_the_api_and_the_captions_know_of_it(late, library):
    pipelines = [f"--pipeline={name}" for name in ("preprocessing", "detection")]
    assert drivecap("run", late, *pipelines, "--library", library.root).exit_code == 0
    ((stretch,),) = api.open_library(library.root).logs()["unknown_stretches"]
    assert (stretch.start_s, stretch.end_s) == (0, TRACKS_FROM_S)
    assert "cut_in" in stretch.kinds and "hard_braking" not in stretch.kinds

    reviewer = Reviewer(library.root)
    (shown,) = reviewer.client.get(reviewer.address("late")).json()["unknown_stretches"]
    assert (shown["end_s"], shown["reason"]) == (TRACKS_FROM_S, stretch.reason)

    clips = read(library.root, "clips")
    facts = facts_by_clip(clips, clips[:0], Scenes.of_latest_run(Store(open_or_start(library.root))).logs)
    is_unknown = ["cut_in" in facts[clip_id].unknown_kinds for clip_id in clips["clip_id"]]
    assert is_unknown == (clips["start_s"] < TRACKS_FROM_S).tolist()
    assert set(is_unknown) == {True, False}
