"""A rerun does only what a change calls for."""

import shutil

import pytest

from drivecap.captions import engine
from drivecap.library.folder import Library
from drivecap.searching.index import indexer
from drivecap.sources import Source
from tests.running import drivecap, read, stored_work


@pytest.fixture
def rerun(finished, tiny, tmp_path, monkeypatch):
    """Returns the files that were written, and the logs that were read, captioned and embedded."""
    library = shutil.copytree(finished, tmp_path / "library")
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0})
    logs = {"read": set(), "captioned": set(), "embedded": set()}

    def watch(owner, name, verb, log_ids):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: logs[verb].update(log_ids(*given)) or real(*given))

    watch(Source, "read", "read", lambda source: [source.log_id])
    watch(engine, "caption_clips", "captioned", lambda clips, *_: clips["log_id"])
    watch(indexer, "embed_source", "embedded", lambda *given: [given[-1].recording.log_id])

    def run(source, params=""):
        before = stored_work(library)
        for seen in logs.values():
            seen.clear()
        assert drivecap("run", source, "--library", library, "--params", f"{tiny},{params}").exit_code == 0
        return {path.relative_to(library) for path, _ in stored_work(library).items() - before.items()}, logs

    return run


def test_a_threshold_that_changes_no_event_redoes_only_detection(rerun, sample_folder):
    written, logs = rerun(sample_folder, "detection.range_m=51")
    assert {path.parts[1] for path in written} == {"events"}
    assert not logs["captioned"] and not logs["embedded"]


def test_a_threshold_redoes_the_captions_of_the_logs_whose_events_it_changes(
    rerun, finished, sample_folder, tmp_path
):
    events = read(finished, "events")
    farthest = events[events["kind"].str.startswith("cut")].nlargest(1, "distance_m").iloc[0]
    written, logs = rerun(
        sample_folder, f"detection.range_m={farthest.distance_m - 0.1},finetuning.variants=[rules]"
    )
    assert len(read(tmp_path / "library", "events")) == len(events) - 1
    assert logs["captioned"] == {farthest.log_id} and not logs["embedded"]
    assert not {"frames", "logs"} & {path.parts[1] for path in written}


def test_adding_a_log_touches_no_other(rerun, sample_folder, tmp_path):
    source, params = shutil.copytree(sample_folder, tmp_path / "logs"), "finetuning.variants=[rules]"
    rerun(source, params)
    new = shutil.copytree(source / "val" / "synthetic-0-0005", source / "val" / "new")
    # A mere copy would be the same recording.
    max(new.rglob("*.jpg")).unlink()
    _, logs = rerun(source, params)
    assert logs == {"read": {"new"}, "captioned": {"new"}, "embedded": {"new"}}


@pytest.mark.parametrize("whole_paths", [False, True], ids=["moved", "of 0.1.0"])
def test_a_library_with_its_source_inside_carries_on(
    whole_paths, sample_folder, tiny, library, tmp_path, monkeypatch
):
    root = library.root
    source = shutil.copytree(sample_folder / "val", root / "01_raw" / "mine")
    with monkeypatch.context() as patch:
        if whole_paths:
            patch.setattr(Library, "stored_path", lambda _, path: str(path))
        assert drivecap("run", source, "--pipeline", "preprocessing", "--library", root).exit_code == 0
    root = root if whole_paths else root.rename(tmp_path / "moved")
    assert drivecap("run", "--pipeline", "detection", "--library", root).exit_code == 0
    params = "captioning.variants=[rules]"
    result = drivecap("run", "--pipeline", "captioning", "--library", root, "--params", f"{tiny},{params}")
    assert result.exit_code == 0 and len(read(root, "captions")) == 3
