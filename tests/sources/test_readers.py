"""A format that is added as a reader and nothing else works everywhere."""

import os
import pickle
import re
from pathlib import Path

import pandas as pd
import pytest

from drivecap import sources
from drivecap.errors import InputError
from drivecap.sources import Source, find_one_scene, find_sources, formats
from tests.running import drivecap
from tests.sources.readers import BRAKING, STEADY, register, write, write_fleet


@pytest.fixture(autouse=True)
def _formats(monkeypatch):
    register(monkeypatch)


@pytest.fixture
def fleet(tmp_path):
    return write_fleet(tmp_path / "data/may/fleet")


def distance_m(scene):
    return scene.poses.translation_m[-1, 0]


def test_each_scene_of_a_dataset_is_a_source(fleet, tmp_path):
    braking, steady = find_sources(str(tmp_path))
    assert braking == Source("braking", fleet, "fleet", "braking")
    assert {pickle.loads(pickle.dumps(steady))} == {steady}
    assert (steady.read().log_id, distance_m(steady.read())) == ("steady", pytest.approx(150))
    assert distance_m(braking.read()) == pytest.approx(sum(BRAKING) / 10)
    assert (braking.stated_split, steady.stated_split, steady.is_video) == ("val", "train", False)


def test_a_scene_follows_its_own_files_and_those_above_the_dataset(fleet, tmp_path):
    def fingerprints():
        return [source.fingerprint() for source in find_sources(tmp_path)]

    first = fingerprints()
    write(fleet / "drives/steady/speeds.json", STEADY[:50])
    second = fingerprints()
    assert second[0] == first[0] and second[1] != first[1]
    scale = write(tmp_path / "data/scale.json", 2)
    steady = find_sources(fleet)[1]
    assert steady.files() == [fleet / "drives/steady/speeds.json", scale]
    assert distance_m(steady.read()) == pytest.approx(150)
    third = fingerprints()
    assert set(third).isdisjoint(second)
    (tmp_path / "data").rename(tmp_path / "moved")
    assert fingerprints() == third


def test_scenes_in_one_file_differ_and_repeated_names_get_their_paths(fleet, tmp_path):
    file = write(tmp_path / "data/val/a.trips", {"steady": STEADY, "late": BRAKING})
    write(tmp_path / "data/val/none.trips", {})
    write(tmp_path / "data/val/._a.trips", {"hidden": STEADY})
    found = [source.log_id for source in find_sources(tmp_path / "data")]
    assert found == ["braking", "may/fleet/steady", "late", "val/a.trips/steady"]
    late, steady = find_sources(file)
    assert late.files() == steady.files() == [file] and late.fingerprint() != steady.fingerprint()


def test_one_scene_is_named_as_a_folder_in_its_dataset(fleet, tmp_path):
    with pytest.raises(InputError, match=re.escape(f"name one of them, such as {fleet / 'braking'}.")):
        find_one_scene(fleet)
    assert distance_m(find_one_scene(fleet / "steady")) == pytest.approx(150)
    assert find_sources(fleet / "steady") == find_sources(fleet)[1:]
    file = write(tmp_path / "a.trips", {"x": BRAKING, "day/y": STEADY})
    assert distance_m(find_one_scene(file / "day/y")) == pytest.approx(150)
    with pytest.raises(InputError, match="has no scene typo"):
        find_one_scene(fleet / "typo")


def test_detect_reads_every_scene_and_names_the_one_that_is_damaged(fleet, tmp_path):
    out = tmp_path / "events.csv"
    assert drivecap("detect", fleet, "--out", out).exit_code == 0
    events = pd.read_csv(out)
    assert set(events["log_id"]) == {"braking"} and "hard_braking" in set(events["kind"])

    (fleet / "drives/steady/speeds.json").write_text("[1,")
    result = drivecap("detect", fleet, "--out", out)
    assert result.exit_code == 1 and f"{fleet}: in steady, speeds.json cannot be read." in result.stderr
    pd.testing.assert_frame_equal(pd.read_csv(out), events)
    assert drivecap("detect", fleet / "braking", "--out", out).exit_code == 0


@pytest.mark.parametrize(
    ("index", "cause"), [("{", "fleet.json cannot be read"), ('["../x"]', "cannot serve as a log's id")]
)
def test_a_dataset_that_cannot_be_listed_costs_only_itself(fleet, tmp_path, index, cause):
    (fleet / "fleet.json").write_text(index)
    write(tmp_path / "a.trips", {"x": BRAKING})
    good, damaged = find_sources(tmp_path)
    assert good.read().log_id == "x"
    assert (damaged.log_id, damaged.files(), damaged.stated_split) == ("fleet", [], None)
    for path in (fleet, fleet / "steady"):
        with pytest.raises(InputError, match=cause):
            find_one_scene(path)


def test_a_format_from_a_later_version_is_named(tmp_path):
    with pytest.raises(InputError, match="cannot read the format lidar"):
        Source("x", tmp_path, "lidar").read()


@pytest.mark.parametrize(
    ("names", "fingerprint"),
    [
        (
            ["x/annotations.feather", "x/map/log_map_archive_1.json", "x/sensors/cameras/a/1.jpg"],
            "9ba8f651d2f21669",
        ),
        (["x/scenario_1.parquet", "x/log_map_archive_1.json"], "e0724f4cbc95c62e"),
        (["x/poses.csv", "x/front.mp4", "x/synthetic.json"], "7f569750d451f669"),
        (["x.mp4"], "aed682ace1f4da14"),
    ],
)
def test_fingerprints_stay_as_libraries_have_stored_them(tmp_path, names, fingerprint):
    for name in names:
        os.utime(write(tmp_path / name, name), (1, 1))
    (source,) = find_sources(tmp_path)
    assert source.fingerprint() == fingerprint


def test_no_format_is_known_to_another_or_to_the_code_that_finds_sources():
    folder = Path(sources.__file__).parent
    for path in folder.rglob("*.py"):
        if path != folder / "__init__.py":
            imported = set(re.findall(r"drivecap\.sources\.(\w+)", path.read_text()))
            # The sample is written as Argoverse 2 logs and a video.
            own = {"av2", "video"} if path.parent.name == "sample" else {path.parent.name}
            assert imported & set(formats._PACKAGES) <= own, path
