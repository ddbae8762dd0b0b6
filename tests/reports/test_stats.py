"""Statistics against values that are worked out by hand."""

import json

import click
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drivecap.cli.search import export, search
from drivecap.cli.stats import stats as stats_command
from drivecap.reports.stats.distributions import MEASURES, distributions
from drivecap.reports.stats.summary import CameraCounts, Statistics
from drivecap.reports.stats.tables import CAMERAS, KINDS, tables
from tests.logs import write_monday
from tests.reviewing import Reviewer
from tests.running import drivecap
from tests.videos import write_road

MARKUP = "<b>$x$"


@pytest.fixture
def stats(library, colors, tmp_path):
    """Three drives of 11.8 s, two with a cut-in and one with no tracks, and a camera's 12 s."""
    write_monday(tmp_path / "in" / MARKUP)
    write_monday(tmp_path / "in" / "slow", speed_mps=10)
    (write_monday(tmp_path / "in" / "blind", speed_mps=20) / "tracks.csv").unlink()
    write_road(tmp_path / "in" / "camera.mp4", red=(2.5, 5), green=(8.5, 11))
    drivecap("index", tmp_path / "in", "--library", library.root)
    return lambda *arguments: drivecap("stats", *arguments, "--library", library.root)


def figures(result):
    found = json.loads(result.stdout)
    return found | {"kinds": {each["kind"]: each for each in found["kinds"]}}


def test_a_rate_counts_only_the_footage_that_could_show_its_kind(stats):
    found = figures(stats("--json"))
    assert (found["sources"], found["sources_with_km"]) == (4, 3)
    assert found["hours"] * 3600 == pytest.approx(3 * 11.8 + 12, abs=0.1)
    # The last half second of each is not between two states.
    assert found["km"] == pytest.approx(11.5 * (15 + 10 + 20) / 1000, rel=0.01)
    cut_ins = found["kinds"]["cut_in"]
    assert cut_ins["events"] == 2 and cut_ins["per_hour"] == pytest.approx(2 / (2 * 11.8) * 3600)
    assert cut_ins["per_100_km"] == pytest.approx(2 / (11.5 * 25 / 1000) * 100, rel=0.01)
    assert found["kinds"]["stop"]["judged_hours"] * 3600 == pytest.approx(3 * 11.8)
    (camera,) = found["cameras"]
    assert camera["arrived"] == {"bus": [0, 0, 0, 0, 1, 0], "car": [0, 1, 0, 0, 0, 0]}
    assert camera["is_coarse"]


def test_a_search_has_its_own_counts_over_all_that_was_searched(stats, library):
    found = figures(stats("cut-ins", "--min-speed", 12, "--json"))
    assert (found["moments"], list(found["kinds"])) == (1, ["cut_in"])
    assert found["kinds"]["cut_in"]["per_hour"] == pytest.approx(3600 / (2 * 11.8))
    speeds = next(
        each for each in figures(stats("cut-ins", "--json"))["distributions"] if "speed" in each["measure"]
    )
    assert [speeds[name] for name in ("min", "median", "max")] == pytest.approx([10, 12.5, 15])
    Reviewer(library.root).judge("slow", "cut_in", "rejected")
    assert figures(stats("--json"))["kinds"]["cut_in"]["events"] == 1
    late = figures(stats("--source", "blind", "--from", 6, "--json"))
    assert late["km"] == pytest.approx(5.5 * 20 / 1000, rel=0.01) and "cut_in" not in late["kinds"]


def test_the_page_of_one_drive_is_its_trip_report_and_needs_no_other_file(stats, tmp_path):
    assert "per 100 km" in stats().stdout
    assert stats("--source", MARKUP, "--out", tmp_path / "trip.html").exit_code == 0
    page = (tmp_path / "trip.html").read_text()
    assert "A car cuts in from the left" in page and 'alt="The route"' in page
    assert MARKUP not in page and page.count("src=") == page.count('src="data:')
    assert stats("a giraffe", "--out", tmp_path / "none.html").exit_code == 0
    assert "must end in .html" in stats("--out", tmp_path / "a.csv").stderr


def test_the_table_shows_which_events_each_rate_counts(stats, monkeypatch):
    monkeypatch.setattr("drivecap.reports.stats.exposure.judged_spans", lambda *_: [(0, 0.5)])
    rows = tables(Statistics.model_validate_json(stats("--json").stdout))[KINDS].set_index("kind")
    columns = ["all events", "events in those hours", "per hour", "events in those km", "per 100 km"]
    assert rows.loc["cut_in", columns].tolist() == ["2", "0", "0.0", "0", "0.0"]
    short = tables(Statistics.model_validate_json(stats("--source", "slow", "--json").stdout))[KINDS]
    assert set(short["hours judged"]) == {"<0.001"}


def test_the_help_lists_only_options_that_apply():
    for option in ("-k ", "--similar", "--image"):
        assert option in drivecap("search", "--help").stdout
        assert option not in drivecap("stats", "--help").stdout


@pytest.mark.parametrize("command", [search, export, stats_command])
def test_every_option_of_a_search_has_help(command):
    assert not [each.name for each in command.params if isinstance(each, click.Option) and not each.help]


def test_one_of_anything_is_counted_in_the_singular(library, colors, tmp_path):
    drive = write_monday(tmp_path / "monday")
    assert "holds 1 source." in drivecap("index", drive, "--library", library.root).stdout
    assert "1 event from 1 source " in drivecap("detect", drive, "--out", tmp_path / "events.csv").stderr


def test_a_coarse_camera_has_no_count_of_zero():
    cameras = [
        CameraCounts(source=name, step_s=2, starts_s=[0], arrived=arrived, is_coarse=name == "coarse")
        for name, arrived in (("coarse", {"car": [3]}), ("sharp", {"car": [2]}), ("other", {"bus": [1]}))
    ]
    empty = {name: [] for name in ("kinds", "groups", "distributions", "rarest", "lines")}
    rows = tables(Statistics.model_construct(cameras=cameras, **empty))[CAMERAS]
    assert rows["bus"].tolist() == ["?", 0, 1] and "too coarse" in rows["footage"][0]


@given(
    st.lists(st.integers(-3000, 9000), min_size=1, max_size=30),
    st.sampled_from(["risk", "ego_speed_mps"]),
)
@settings(derandomize=True, deadline=None, max_examples=60)
def test_each_value_lies_in_one_bin_and_in_that_bins_search(hundredths, measure):
    values = np.array(hundredths) / 100
    events = pd.DataFrame(dict.fromkeys(MEASURES, np.nan) | {measure: values, "track_id": "", "evidence": ""})
    (found,) = distributions(events)
    searched = [
        ((low <= values) & (values <= top)).sum()
        for low, top in zip(found.bin_edges, found.bin_tops, strict=False)
    ]
    assert searched == found.bin_counts and sum(searched) == len(values) and len(searched) <= 13
