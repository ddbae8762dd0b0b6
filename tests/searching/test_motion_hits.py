"""Motion vectors in the index, and the hits that they give."""

import shutil

import numpy as np
import pytest

from drivecap.errors import DamagedError
from drivecap.library.stages import MOTION
from drivecap.searching.engine import Searcher
from drivecap.searching.ranking.motion import motion_hits
from tests.running import drivecap
from tests.videos import COLORS, see_colors, write_road, write_video

FROM_THE_LEFT = "a pedestrian crosses from the left"


def walker(direction):
    """Draws someone who passes a standing camera at 7 m."""

    def draw(time_s):
        picture = np.full((180, 320, 3), 90, np.uint8)
        left = round(152 + direction * 38 * (time_s - 3))
        picture[82:128, left : left + 16] = COLORS["blue"]
        return picture

    return draw


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    home = tmp_path_factory.mktemp("motion")
    for name, direction in (("from_left", 1), ("from_right", -1)):
        write_video(home / f"{name}.mp4", range(0, 6000, 100), draw=walker(direction))
    with pytest.MonkeyPatch.context() as patch:
        see_colors(patch)
        videos, root = sorted(home.glob("*.mp4")), home / "library"
        assert (
            drivecap("index", *videos, "--library", root, "--params", "perception.mount=vehicle").exit_code
            == 0
        )
        fixed = write_road(home / "fixed.mp4", 3, blue=(0, 3))
        assert (
            drivecap("index", fixed, "--library", root, "--params", "perception.mount=fixed").exit_code == 0
        )
    return root


@pytest.fixture
def find(made, library, colors):
    shutil.copytree(made, library.root, dirs_exist_ok=True)
    searcher = Searcher(library, "siglip2")

    def find(text, *names):
        ids = {each.source.path.stem: each.id for each in searcher.store.recordings().values()}
        hits = motion_hits(searcher.pictures, searcher.facts(), text, [ids[n] for n in names] or None)
        return [(next(name for name in ids if ids[name] == hit.recording_id), hit) for hit in hits]

    return find


def test_hits_tell_the_side_and_the_actor_and_keep_to_the_chosen_sources(find):
    for side in ("left", "right"):
        ((name, hit),) = [
            each for each in find(f"a woman walks across from the {side}") if each[1].strength > 0.5
        ]
        assert (name, hit.track_id, hit.reason) == (f"from_{side}", "1", "A pedestrian moves like that")
        assert 0 <= hit.start_s < 3 < hit.end_s <= 6
    assert [name for name, _ in find("a pedestrian crosses", "from_right", "fixed")] == ["from_right"]
    assert not find("a pedestrian crosses", "fixed") and not find("a blue coat") and not find("we turn left")


def test_a_library_without_them_says_so_and_gains_them_with_no_tracking(find, library, detector, caplog):
    shutil.rmtree(library.root / MOTION.area)
    assert not find(FROM_THE_LEFT) and "run `drivecap index`" in caplog.text
    assert drivecap("index", "--library", library.root).exit_code == 0
    assert find(FROM_THE_LEFT)[0][0] == "from_left" and not detector.seen


def test_damaged_ones_are_named_and_made_again(find, library):
    (path,) = (library.root / MOTION.area).glob("from_left*/*.parquet")
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(DamagedError, match="run `drivecap index`"):
        find(FROM_THE_LEFT)
    assert drivecap("index", "--library", library.root).exit_code == 0
    assert find(FROM_THE_LEFT)[0][0] == "from_left"
