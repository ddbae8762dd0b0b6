"""Uploading folders and several files at once, and removing what was uploaded."""

import json
import shutil
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from drivecap.library.store import Store
from drivecap.library.uploads import upload_folder
from drivecap.sources import find_one_scene
from tests.app.uploading import add, begin, files_of, finished, send
from tests.fixes import START_S, gpx, receive, town_drive
from tests.kitti import write_kitti_raw
from tests.logs import write_monday
from tests.nuplan import write_nuplan, write_nuplan_map
from tests.nuscenes import write_nuscenes
from tests.running import drivecap
from tests.videos import write_dated_video, write_video

ZONES = b"lines: {gate: [[0.5, 0.1], [0.5, 0.9]]}"
DROP = """async (files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, type] of files) dataTransfer.items.add(new File(["x"], name, { type }));
    const { takeDrop } = await import("./uploading.js");
    return (await takeDrop(dataTransfer)).map(({ name }) => name);
}"""


@pytest.fixture
def client(connect):
    return connect(perception={"enabled": False})


@pytest.fixture
def monday(tmp_path):
    return write_monday(tmp_path / "monday")


@pytest.fixture
def stopped(monkeypatch):
    """Returns a context in which new servers do no jobs."""

    @contextmanager
    def context():
        with monkeypatch.context() as patch:
            patch.setattr("drivecap.app.jobs.Jobs._work", lambda _: None)
            yield

    return context


def held(library):
    return {each.log_id: each.id for each in Store(library).recordings().values()}


def remove(client, library, name):
    return client.delete(f"/api/sources/{held(library)[name]}")


def uploads(library):
    return list(library.root.glob("01_raw/uploads/*"))


def stored(library):
    files = (path for path in library.root.glob("01_raw/uploads/*/**/*") if path.is_file())
    return {path.relative_to(upload_folder(path, library)).as_posix() for path in files}


def comes_true(condition):
    return any(condition() or time.sleep(0.02) for _ in range(500))


def test_a_folder_of_logs_is_one_job_that_names_what_it_leaves_out(client, library, tmp_path):
    fleet = tmp_path / "fleet"
    write_monday(fleet / "van 7" / "monday")
    write_monday(fleet / "van 7" / "monday again")
    write_monday(fleet / "van 8" / "tuesday", speed_mps=12)
    extras = {
        "fleet/van 8/a.mp4": b"no video",
        "fleet/notes.txt ": b"",
        "fleet/.DS_Store": b"",
        "fleet/b.kml": b"",
    }
    job = add(client, files_of(fleet) | extras)
    assert (job["name"], library.root / job["subject"]) == ("fleet", uploads(library)[0] / "fleet")
    copy, unreadable, track, unused = job["notes"]
    assert copy == "fleet/van 7/monday again is left out: it is already in the library, as monday."
    assert unreadable.startswith("fleet/van 8/a.mp4 is left out: it is not a readable video")
    assert track.startswith("fleet/b.kml is left out: it looks like a GPS track")
    assert unused == "1 file not used: notes.txt ."
    moments = client.post(
        "/api/search", json={"text": "cut-in", "filters": {"tags": ["folder=van 8"]}}
    ).json()
    assert [each["source"] for each in moments] == ["tuesday"]

    again = send(client, files_of(fleet / "van 8")).json()["detail"]
    assert again == "van 8 was not added: it is already in the library, as tuesday."
    assert remove(client, library, "monday").status_code == 204
    assert stored(library) == {*extras, *(f"fleet/{name}" for name in files_of(fleet / "van 8"))} - {
        "fleet/van 8/a.mp4"
    }
    remove(client, library, "tuesday")
    assert not uploads(library)


def test_videos_keep_the_gps_track_and_the_zones_that_they_share(client, library, tmp_path):
    (trip := tmp_path / "trip").mkdir()
    write_dated_video(trip / "one.mp4", 4, START_S)
    write_dated_video(trip / "two.mp4", 12, START_S + 36)
    write_dated_video(trip / "two_rear.mp4", 8, START_S + 36)
    (trip / "one.gpx").write_text(gpx(receive(*town_drive())))
    files = files_of(*trip.iterdir()) | {
        "one.zones.yml": ZONES,
        "zones.yml": ZONES,
        "start.yml": b"stamp: start",
    }
    job = add(client, files)
    (note,) = job["notes"]
    assert job["name"] == "one.mp4 with 2 more sources" and note.startswith(
        "one.gpx is the GPS track of 2 of"
    )
    assert library.root / job["subject"] == upload_folder(library.root / job["subject"], library)
    remove(client, library, "one.mp4")
    assert stored(library) == {"two.mp4", "two_rear.mp4", "one.gpx", "zones.yml", "start.yml"}
    assert comes_true(lambda: not client.get("/api/jobs").json())
    assert [each["source"] for each in client.post("/api/search", json={"text": "turn"}).json()] == [
        "two.mp4"
    ]
    # The rear camera now takes the track, which changes what it is.
    remove(client, library, "two.mp4")
    assert comes_true(lambda: not client.get("/api/jobs").json())
    assert client.get(f"/api/sources/{held(library)['two_rear.mp4']}").status_code == 200


def test_a_video_that_comes_again_with_its_track_is_named(connect, stopped, tmp_path):
    video = files_of(write_dated_video(tmp_path / "a.mp4", 60))
    with stopped():
        client = connect()
        send(client, video)
        (note,) = send(client, video | {"a.gpx": gpx(receive(*town_drive()))}).json()["notes"]
    assert note.startswith("a.mp4 has the footage of a.mp4, with another GPS track")


def test_a_scene_that_is_removed_from_a_dataset_stays_away(client, library, tmp_path):
    scene = find_one_scene(write_monday(tmp_path / "short", end_s=2))
    write_nuscenes(scene, tmp_path / "sets" / "nuscenes", names=("one", "two"))
    drive = write_kitti_raw(scene, tmp_path / "sets")
    add(client, files := files_of(tmp_path / "sets"))
    remove(client, library, "one")
    remove(client, library, drive.name)
    assert set(files) - stored(library) == {name for name in files if "/one-" in name or "2011" in name}
    arguments = ("--library", library.root, "--params", "perception.enabled=false")
    assert drivecap("index", library.root / "01_raw" / "uploads", *arguments).exit_code == 0
    assert set(held(library)) == {"two"}


def test_names_stay_inside_the_upload(connect, stopped, library, monday, tmp_path):
    names = [
        "../../up.txt",
        f"{tmp_path}/root.txt",
        "..\\..\\back.txt",
        "a/./\x00<b>.txt",
        "x" * 300 + ".txt",
    ]
    with stopped():
        job = send(connect(), files_of(*monday.iterdir()) | dict.fromkeys(names, b"")).json()
    # Loose tables get a folder, after which their log is named.
    assert job["name"].startswith("log-")
    kept = ["up.txt", f"{str(tmp_path)[1:]}/root.txt", "back.txt", "a/_<b>.txt", "x" * 200 + ".txt"]
    assert stored(library) == {f"{job['name']}/{name}" for name in (*kept, *files_of(*monday.iterdir()))}


def test_a_bad_upload_is_refused_and_leaves_nothing(client, library, monday):
    for names, size, cause in (
        (["holiday/a.jpg", "holiday/b.txt"], 0, "holiday was not added: it holds no log or video."),
        (["a.gpx"], 0, "a GPS file together with its video"),
        (["a.mp4", "b.mp4"], 2**21, "a.mp4 with 1 more was not added: it is over 1 MB"),
        (["a.mp4", "../a.mp4"], 0, "two things named a.mp4"),
        (["a.mp4", "a.mp4/b.mp4"], 0, "two things named a.mp4"),
    ):
        assert cause in begin(client, names, size).json()["detail"]
    for files, cause in (
        (dict.fromkeys(["a.mp4", "b.mp4", "c.mp4"], b"x" * 600_000), "it is over 1 MB"),
        ({"a.mp4": b"x", "b.bag": b"x"}, "a.mp4: it is not a readable video"),
        (files_of(monday) | {"monday/poses.csv": b"a,b\n1,2"}, "monday was not added: poses.csv"),
    ):
        detail = send(client, files).json()["detail"]
        assert cause in detail and str(library.root) not in detail
    upload_id = begin(client, ["a.mp4", "b.mp4"]).json()["id"]
    for name in ("c.mp4", "a.mp4"):
        reply = client.post("/api/uploads", params={"upload": upload_id, "name": name})
        assert "c.mp4 is not among the files" in reply.json()["detail"]
    assert not uploads(library) and not client.get("/api/jobs").json()


def test_a_source_that_reads_files_outside_its_upload_is_refused(client, library, monday, tmp_path):
    log = write_nuplan(find_one_scene(monday), tmp_path)
    write_nuplan_map(library.root / "01_raw")
    assert "it uses map.gpkg, which is not part of the upload" in send(client, files_of(log)).json()["detail"]
    assert not uploads(library)


@pytest.mark.parametrize("is_cancelled", [True, False])
def test_an_abandoned_upload_goes(is_cancelled, client, library, monkeypatch):
    monkeypatch.setattr("drivecap.app.staging.ABANDONED_AFTER_S", 600 if is_cancelled else 0.5)
    upload_id = begin(client, ["a.mp4", "b.mp4"]).json()["id"]
    assert client.post("/api/uploads", params={"upload": upload_id, "name": "a.mp4"}).status_code == 204
    with library.writing():
        assert list(library.root.glob("01_raw/uploads/.*/*/a.mp4"))
    if is_cancelled:
        client.delete(f"/api/uploads/{upload_id}")
    assert comes_true(lambda: not uploads(library))
    assert client.post("/api/uploads", params={"upload": upload_id, "name": "b.mp4"}).status_code == 404


def test_what_a_killed_server_was_receiving_goes(connect, library):
    (library.root / "01_raw" / "uploads" / f".partial-{'a' * 32}" / "work" / "log").mkdir(parents=True)
    connect()
    assert not uploads(library)


def test_a_removal_waits_its_turn_through_a_restart(connect, stopped, library, monday):
    add(connect(), files_of(monday))
    source_id = held(library)["monday"]
    with stopped():
        client = connect()
        client.post(f"/api/sources/{source_id}/index")
        first, second = (remove(client, library, "monday") for _ in range(2))
        late = client.post(f"/api/sources/{source_id}/index").json()
        anew = send(client, files_of(monday)).json()
    job = first.json()
    assert (first.status_code, job["kind"], job["subject"], second.json()) == (202, "removal", source_id, job)
    assert held(library)
    client = connect()
    assert [finished(client, each)["message"] for each in (job, late)] == ["Removed"] * 2
    assert finished(client, anew)["state"] == "done" and held(library) == {"monday": source_id}
    assert uploads(library) == [(library.root / anew["subject"]).parent]


def test_a_removal_that_is_done_again_spares_the_same_log_uploaded_anew(connect, stopped, library, monday):
    add(client := connect(), files_of(monday))
    with stopped():
        (other := connect()).post(f"/api/sources/{held(library)['monday']}/index")
        job = remove(other, library, "monday").json()
    shutil.rmtree(library.root / "jobs")
    remove(client, library, "monday")
    add(client, files_of(monday))
    (library.root / "jobs" / f"{job['id']}.json").write_text(json.dumps(job | {"state": "failed"}))
    client = connect()
    assert finished(client, client.post(f"/api/jobs/{job['id']}/retry").json())["state"] == "done"
    assert held(library) == {"monday": job["subject"]} and stored(library) == set(files_of(monday))


def test_dismissing_a_failed_upload_keeps_only_what_entered_the_library(
    client, library, tmp_path, monkeypatch
):
    from drivecap.searching.index.updating import add_sources

    monkeypatch.setattr(
        "drivecap.app.jobs.add_sources", lambda to, sources: [add_sources(to, sources[:1]), 1 / 0]
    )
    first, second = (write_monday(tmp_path / name, speed_mps=speed) for name, speed in (("a", 12), ("b", 15)))
    job = finished(client, send(client, files_of(first, second)).json())
    assert client.delete(f"/api/jobs/{job['id']}").status_code == 204
    assert stored(library) == set(files_of(first))


def test_removal_follows_no_link_out_of_the_uploads(client, library, monday, tmp_path):
    before = files_of(monday)
    (folder := library.root / "01_raw" / "uploads" / "old").mkdir(parents=True)
    (folder / "monday").symlink_to(monday)
    write_video(folder / "a.mp4")
    drivecap("index", folder, "--library", library.root, "--params", "perception.enabled=false")
    for name in ("monday", "a.mp4"):
        assert remove(client, library, name).status_code == 204
    assert files_of(monday) == before and not uploads(library)


def test_folders_are_chosen_dropped_and_removed_in_the_browser(page, serve, library, monday, tmp_path):
    (monday / "<i>notes.txt").touch()
    page.goto(serve())
    page.locator("#folder").set_input_files(monday)
    expect(page.locator("#jobs li")).to_contain_text("Ready to search.1 file not used: <i>notes.txt.")
    page.locator("#jobs").get_by_role("button", name="Dismiss").click()

    tuesday = write_monday(tmp_path / "week" / "tuesday", speed_mps=12)
    for number in range(101):  # Chromium lists a hundred at a time.
        (tuesday / f".{number}").touch()
    with library.writing():
        devtools = page.context.new_cdp_session(page)
        for step in ("dragEnter", "dragOver", "drop"):
            dragged = {"items": [], "files": [str(tuesday.parent)], "dragOperationsMask": 1}
            devtools.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 300, "data": dragged})
        expect(page.locator("#jobs li b")).to_have_text(["week"])
        page.locator("#open-library").click()
        page.get_by_role("button", name="Remove monday").click()
        expect(page.locator("#jobs li").last).to_contain_text("Waiting to be removed")
    expect(page.locator("#toasts")).to_contain_text("monday is removed.")
    assert stored(library) == set(files_of(tuesday.parent)) and set(held(library)) == {"tuesday"}

    assert page.evaluate(DROP, [["a.png", "image/png"]]) == ["a.png"]
    assert page.evaluate(DROP, [["a.png", "image/png"], ["a.gpx", ""]]) == []
    expect(page.locator(".toast.error")).to_have_text(
        "a.png with 1 more was not added: it holds no log or video."
    )
