from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from drivecap.cli import main
from drivecap.errors import InputError
from drivecap.sources import find_sources
from drivecap.sources.s3 import copying
from tests.disk import DiskLog
from tests.running import drivecap

VAL = "argoverse/datasets/av2/sensor/val"
FRONT, LEFT = "sensors/cameras/ring_front_center", "sensors/cameras/ring_front_left"
USED = [
    "annotations.feather",
    "calibration/intrinsics.feather",
    "city_SE3_egovehicle.feather",
    "map/log_map_archive_x.json",
    *(f"{FRONT}/{number}.jpg" for number in range(5)),
]
UNUSED = ["map/x_ground_height_surface.npy", "sensors/lidar/1.feather", f"{LEFT}/1.jpg", f"{LEFT}/2.jpg"]


@pytest.fixture(autouse=True)
def bucket(s3):
    for log in "abcde":
        for name in USED + UNUSED:
            s3.put(f"{VAL}/{log}/{name}", f"{log}/{name}".encode() * 10)


def download(*arguments):
    return drivecap("download", "sensor", "val", "--yes", *arguments)


def held(log):
    folder = Path("av2/sensor/val", log)
    files = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert all(data == f"{log}/{name}".encode() * 10 for name, data in files.items())
    return sorted(files)


def test_only_the_files_in_use_are_fetched_unsigned_and_only_once(s3, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "mine")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
    assert download("--count", 4).exit_code == 0
    assert [source.log_id for source in find_sources(Path("av2"))] == list("abcd")
    assert all(held(log) == USED for log in "abcd")
    assert s3.signed == {False} and not any("lidar" in prefix for prefix in s3.listed)

    s3.fetched.clear()
    assert download("--all").exit_code == 0
    assert sorted(place for place, _ in s3.fetched) == [f"{VAL}/e/{name}" for name in USED]


def test_the_size_and_license_come_before_anything_is_fetched(s3):
    result = CliRunner().invoke(main, ["download", "sensor", "val", "--log", "b, d"], input="n\n")
    assert result.exit_code == 1 and not s3.fetched and not Path("av2").exists()
    assert "2 logs, 18 files" in result.stderr and "CC BY-NC-SA 4.0" in result.stderr


def test_every_connection_may_drop_once(s3, pauses):
    seen = set()
    s3.drops = lambda what, request: request not in seen and not seen.add(request)
    assert download("--count", 2).exit_code == 0
    assert held("a") == held("b") == USED


@pytest.fixture
def pauses(monkeypatch):
    """The attempt after which each pause was asked for. None is waited out."""
    asked = []
    monkeypatch.setattr(
        "botocore.retryhandler.delay_exponential", lambda attempts, **_: asked.append(attempts) or 0.001
    )
    return asked


def fail(s3, error, times, requests=""):
    """Answer each request that holds the text `requests` with an error at first, and count the tries."""
    tries = Counter()

    def fails(request):
        if requests in request:
            tries[request] += 1
            return error if tries[request] <= times else None
        return None

    s3.fails = fails
    return tries


SERVER_ERRORS = [(500, "InternalError"), (502, ""), (503, "SlowDown"), (503, "ServiceUnavailable"), (504, "")]


@pytest.mark.parametrize("error", SERVER_ERRORS)
def test_every_listing_and_file_may_meet_a_server_error_four_times(s3, pauses, error):
    tries = fail(s3, error, 4)
    assert download("--log", "a").exit_code == 0
    assert held("a") == USED
    assert set(tries.values()) == {5} and set(pauses) == {1, 2, 3, 4}


@pytest.mark.parametrize("error", SERVER_ERRORS)
@pytest.mark.parametrize("requests", ["list-type", "/4.jpg"])
def test_a_lasting_server_error_is_named_after_five_tries(s3, pauses, error, requests):
    tries = fail(s3, error, 99, requests)
    result = download("--log", "a")
    assert result.exit_code == 1 and "cannot be reached" in result.stderr
    assert list(tries.values()) == [5]


def test_a_refusal_is_not_tried_again(s3):
    tries = fail(s3, (403, "AccessDenied"), 99, "/4.jpg")
    assert "may not be read" in download("--log", "a").stderr
    assert list(tries.values()) == [1]


def test_a_body_that_breaks_off_is_asked_for_five_times(s3):
    broken = (f"{VAL}/a/{FRONT}/4.jpg", 0)
    s3.drops = lambda what, request: what == broken
    assert download("--log", "a").exit_code == 1
    assert s3.fetched.count(broken) == 5


def test_a_log_that_broke_off_is_not_there_and_goes_on_where_it_stopped(s3, monkeypatch):
    monkeypatch.setattr(copying, "_PIECE_BYTES", 200)
    broken = f"{VAL}/b/{FRONT}/4.jpg"
    s3.drops = lambda what, request: what == (broken, 200)
    result = download("--count", 3)
    assert result.exit_code == 1 and f"s3://{VAL}/b: " in result.stderr
    assert [source.log_id for source in find_sources(Path("av2"))] == ["a", "c"]

    s3.drops, s3.fetched = lambda *_: False, []
    assert download("--count", 3).exit_code == 0
    assert s3.fetched == [(broken, 200), (broken, 400)] and held("b") == USED
    assert not list(Path("av2").rglob(".partial"))


def test_another_camera_appears_whole_or_not_at_all(s3):
    download("--log", "a", "--camera", "none")
    s3.drops = lambda what, request: what == (f"{VAL}/a/{LEFT}/2.jpg", 0)
    assert download("--log", "a", "--camera", "ring_front_left").exit_code == 1
    assert held("a") == USED[:4]
    assert download("--log", "a").exit_code == 0
    assert held("a") == USED


def test_real_scenarios_arrive_readable(s3, shared_data):
    scenarios = shared_data / "av2/motion-forecasting/val"
    s3.put_folder("team/copy/motion-forecasting/val", scenarios)
    result = drivecap("download", "motion-forecasting", "val", "-n", 2, "--from", "s3://team/copy/", "-y")
    assert result.exit_code == 0
    for ours, theirs in zip(find_sources(Path("av2")), find_sources(scenarios)[:2], strict=True):
        assert list(ours.read().tracks.ids) == list(theirs.read().tracks.ids)
        assert len(ours.read().lanes) == len(theirs.read().lanes)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Give one of --count"),
        (["--log", "a", "--count", 1], "Give one of --count"),
        (["--log", "a,typo"], f"There is nothing at s3://{VAL}/typo"),
        (["--log", "../train"], "is not a log id"),
        (["--all", "--from", "bucket/av2"], "is not of the form s3://"),
    ],
)
def test_a_mistake_gets_one_sentence_and_leaves_nothing(arguments, cause):
    result = download(*arguments)
    assert result.exit_code == 1 and cause in result.stderr and not Path("av2").exists()


def test_too_little_room_is_said_first(s3, monkeypatch):
    monkeypatch.setattr(copying.shutil, "disk_usage", lambda _: SimpleNamespace(free=100))
    assert " free." in download("--all").stderr and not s3.fetched


def test_a_server_that_stops_answering_is_not_asked_for_every_file(s3, monkeypatch):
    monkeypatch.setattr(copying, "_MOST_UNANSWERED", 1)
    s3.drops = lambda what, request: isinstance(what, tuple)
    result = download("--all", "--connections", 1)
    assert result.exit_code == 1 and "Left 4 more logs uncopied" in result.stderr
    assert len(set(s3.fetched)) == 1


@pytest.mark.parametrize("resumed", [False, True])
def test_everything_is_on_the_disk_before_it_gets_its_name(s3, monkeypatch, resumed):
    monkeypatch.setattr(copying, "_PIECE_BYTES", 200)
    disk = DiskLog(monkeypatch)
    if resumed:
        s3.drops = lambda what, request: what == (f"{VAL}/a/{FRONT}/4.jpg", 200)
        assert download("--log", "a").exit_code == 1
        s3.drops = lambda *_: False
    log = Path("av2/sensor/val/a").absolute()
    assert download("--log", "a").exit_code == 0
    assert not disk.unforced and disk.name_is_forced(log)
    assert download("--log", "a", "--camera", "ring_front_left").exit_code == 0
    assert not disk.unforced and disk.name_is_forced(log / LEFT)


@pytest.mark.parametrize(("saved", "lost"), [(0, 200), (200, 200), (400, 10 * len(f"a/{FRONT}/4.jpg") - 400)])
def test_a_piece_that_a_power_cut_left_as_zeros_is_fetched_again(s3, monkeypatch, saved, lost):
    monkeypatch.setattr(copying, "_PIECE_BYTES", 200)
    disk = DiskLog(monkeypatch)
    broken = f"{VAL}/a/{FRONT}/4.jpg"
    s3.drops = lambda what, request: what == (broken, saved)
    assert download("--log", "a").exit_code == 1
    (pieces,) = (path for path in Path("av2").rglob(f"{FRONT}/.*") if not path.suffix)
    was_forced = disk.is_forced(pieces)
    with pieces.open("ab") as file:
        file.write(bytes(lost))  # The new length reached the disk, and the data did not.

    s3.drops, s3.fetched = lambda *_: False, []
    assert download("--log", "a").exit_code == 0
    assert held("a") == USED and s3.fetched[0] == (broken, saved)
    assert was_forced or not saved


def test_room_behind_a_broken_link_gets_one_sentence(tmp_path):
    (tmp_path / "disk").symlink_to(tmp_path / "unplugged")
    with pytest.raises(InputError, match="disk is not a folder"):
        copying.check_room(tmp_path / "disk/logs", 1)
