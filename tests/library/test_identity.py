"""A recording is known by its content: a move costs no work, and a copy counts once."""

import shutil

import pytest

from tests.logs import write_monday
from tests.running import drivecap, read, search, stored_work
from tests.videos import write_road


def run(library, source, *arguments):
    result = drivecap("run", source, "--library", library, *arguments)
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize("move", ["A B", "A/a.mp4 B/other name.mp4"])
def test_a_moved_video_is_found_once_and_not_embedded_again(move, index, library, colors, tmp_path):
    index(write_road(tmp_path / "A/a.mp4", red=(3, 5)).parent)
    search(library.root, "red")
    before, after = (tmp_path / path for path in move.split(" ", 1))
    after.parent.mkdir(exist_ok=True)
    before.rename(after)
    colors.seen = 0
    index(tmp_path / "B")
    (path,) = (tmp_path / "B").iterdir()
    assert {(m["source"], m["path"]) for m in search(library.root, "red")} == {(path.name, str(path))}
    assert colors.seen == 0


def test_two_videos_that_swap_names_keep_their_own_vectors(index, library, colors, tmp_path):
    a, b = write_road(tmp_path / "in/a.mp4", red=(3, 5)), write_road(tmp_path / "in/b.mp4", blue=(3, 5))
    index(a.parent)
    search(library.root, "red")
    a.rename(tmp_path / "aside"), b.rename(a), (tmp_path / "aside").rename(b)
    colors.seen = 0
    index()
    assert (search(library.root, "red")[0]["source"], colors.seen) == ("b.mp4", 0)


def test_a_run_on_moved_and_renamed_logs_computes_nothing(finished, sample_folder, tiny, tmp_path):
    library = shutil.copytree(finished, tmp_path / "library")
    source = shutil.copytree(sample_folder, tmp_path / "logs", copy_function=shutil.copy)
    for number, log in enumerate(sorted(source.glob("*/s*"))):
        log.rename(log.with_name(f"drive {9 - number}"))
    before = stored_work(library)
    run(library, source, "--params", tiny)
    assert stored_work(library) == before
    for name in ("logs", "clips", "events", "facts", "captions", "examples"):
        assert read(library, name)["log_id"].str.startswith("drive ").all()
    assert read(library, "captions")["clip_id"].isin(read(library, "clips")["clip_id"]).all()
    assert (
        search(library, "cuts out to the left")[0]["why"]
        == search(finished, "cuts out to the left")[0]["why"]
    )


def test_copies_are_one_recording_on_one_side_of_the_split(index, library, tmp_path):
    for number in range(5):
        write_road(tmp_path / f"in/cam/{number}.mp4", 3, red=(0, 1 + number / 3))
    shutil.copytree(tmp_path / "in/cam", tmp_path / "in/backup", copy_function=shutil.copy)
    (tmp_path / "in/backup/0.mp4").rename(tmp_path / "in/backup/first.mp4")
    run(library.root, tmp_path / "in", "--pipeline", "preprocessing")
    assert sorted(read(library.root, "clips")["split"]) == ["train"] * 4 + ["val"]
    index(tmp_path / "in")
    assert len(search(library.root, "red", "-k", 50)) == len(read(library.root, "logs")) == 5


def test_a_recording_stays_while_any_copy_does(index, library, colors, tmp_path):
    video = write_road(tmp_path / "in/a.mp4", red=(3, 5))
    for name in ("b.mp4", "c.mp4"):
        shutil.copy(video, video.with_name(name))
    index(video.parent)
    assert search(library.root, "red", "--source", "c.mp4")[0]["source"] == "a.mp4"
    colors.seen = 0
    index("--remove", video)
    assert search(library.root, "red")[0]["source"] == "b.mp4"
    video.with_name("b.mp4").unlink()
    index()
    assert (search(library.root, "red")[0]["source"], colors.seen) == ("c.mp4", 0)


def test_logs_of_one_name_keep_their_own_frames_and_the_runs_log_has_the_name(library, tmp_path):
    first, second = write_monday(tmp_path / "A/run1"), write_monday(tmp_path / "B/run1", cuts_in=False)
    pipelines = ["--pipeline", "preprocessing", "--pipeline", "detection"]
    run(library.root, first, *pipelines)
    frames = [library.root / path for path in read(library.root, "clips")["frames"].explode()]
    run(library.root, second, *pipelines)
    assert all(path.exists() for path in frames)
    assert list(read(library.root, "events")["log_id"]) == ["A/run1"]
    before = stored_work(library.root)
    run(library.root, first, *pipelines)
    assert stored_work(library.root) == before
    assert list(read(library.root, "logs")["log_id"]) == ["run1", "B/run1"]


def test_a_labels_file_may_name_a_copy(library, tmp_path):
    shutil.copytree(write_monday(tmp_path / "logs/monday"), tmp_path / "logs/backup")
    (labels := tmp_path / "labels.csv").write_text("log_id,kind,time_s\nmonday,cut_in,5.5\n")
    pipelines = ["--pipeline", "detection", "--pipeline", "evaluation"]
    run(library.root, tmp_path / "logs", *pipelines, "--params", f"evaluation.labels={labels}")
    assert read(library.root, "detection_scores").set_index("kind").at["cut_in", "f1"] == 1


def test_a_backup_takes_neither_the_name_nor_the_path_and_is_remembered_while_unplugged(
    index, library, colors, tmp_path
):
    index(video := write_road(tmp_path / "in/a.mp4", red=(3, 5)))
    write_road(tmp_path / "in/neighbor.mp4", 2)
    index(write_road(tmp_path / "usb/backup.mp4", red=(3, 5)))
    assert {(m["source"], m["path"]) for m in search(library.root, "red")} == {("a.mp4", str(video))}
    (tmp_path / "usb").rename(tmp_path / "away")
    index()
    (tmp_path / "away").rename(tmp_path / "usb")
    video.unlink()
    colors.seen = 0
    index()
    assert (search(library.root, "red")[0]["source"], colors.seen) == ("backup.mp4", 0)


def test_a_new_name_leaves_the_runs_models_current(finished, sample_folder, tiny, tmp_path):
    library, source = (
        shutil.copytree(finished, tmp_path / "library"),
        shutil.copytree(sample_folder, tmp_path / "logs"),
    )
    run(library, source, "--params", tiny)
    drivecap("index", "--remove", sample_folder, "--library", library)
    for log in source.glob("*/s*"):
        log.rename(log.with_name(f"new {log.name}"))
    drivecap("index", source, "--library", library, "--params", tiny)
    assert drivecap("run", "--pipeline", "evaluation", "--library", library, "--params", tiny).exit_code == 0
    assert read(library, "retrieval_scores").equals(read(finished, "retrieval_scores"))
