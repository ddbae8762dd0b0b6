"""A run on a collection or a search, whose facts follow people's labels."""

import shutil

import pytest

from drivecap.captions.edits import played_backward
from drivecap.maneuvers import DetectionSettings, detect
from drivecap.sources.sample.drives import VARIED_MANEUVERS, draw_varied_drive
from drivecap.sources.sample.world import build_world
from tests.logs import write_monday
from tests.reviewing import Reviewer
from tests.running import drivecap, read

STEPS = [f"--pipeline={name}" for name in ("preprocessing", "detection", "captioning", "finetuning")]


def test_a_collection_is_captioned_and_trained_on_alone_with_its_labels(library, tiny, tmp_path):
    for number in range(4):
        write_monday(tmp_path / "in" / f"log{number}", end_s=30, speed_mps=10 + number)
    options = ["--library", library.root, "--params", f"{tiny},captioning.variants=[rules]"]
    drivecap("index", tmp_path / "in", *options)
    reviewer = Reviewer(library.root)
    for number in range(3):
        reviewer.save(f"log{number}", 4.8, 5.4)
    reviewer.judge("log1", "cut_in", "rejected")
    reviewer.add("log2", "pedestrian_crossing", 8)

    result = drivecap("run", "--collection", "Mine", *STEPS, *options)
    assert result.exit_code == 0, result.output
    examples = read(library.root, "examples").set_index("log_id")
    assert sorted(examples.index) == ["log0", "log1", "log2"] and len(read(library.root, "clips")) == 3
    assert (
        sorted(examples["role"]) == ["gallery", "train", "train"]
        and len(read(library.root, "checkpoints")) == 1
    )
    assert ["cuts in" in examples["text"][f"log{number}"] for number in range(3)] == [True, False, True]
    assert "a pedestrian crosses the road" in examples["text"]["log2"]

    # A later pipeline by itself keeps to the selection, and the other log is still in the library.
    assert drivecap("run", "--pipeline=detection", "--pipeline=finetuning", *options).exit_code == 0
    assert len(read(library.root, "examples")) == 3 and len(read(library.root, "logs")) == 4
    assert "no collection 'Typo'" in drivecap("run", "--collection", "Typo", *options).output
    assert "not both" in drivecap("run", tmp_path / "in", "--search", "cut-ins", *options).output


def test_a_search_takes_no_caption_from_the_library(finished, tiny, tmp_path):
    library = shutil.copytree(finished, tmp_path / "library")
    before = read(library, "captions")
    result = drivecap("run", "--search", "cut-ins", *STEPS, "--library", library, "--params", tiny)
    assert result.exit_code == 0, result.output
    assert set(read(library, "examples")["log_id"]) == {"synthetic-0-0000", "synthetic-0-0004"}
    assert sorted(read(library, "captions")["text"]) == sorted(before["text"])


@pytest.mark.parametrize(
    ("text", "backward"),
    [
        (
            "A bus cuts in from the left. Trees stand on the left.",
            "A bus cuts out to the left. Trees stand on the left.",
        ),
        ("The ego car turns left.", "The ego car turns right."),
        ("A pedestrian crosses the road from the right.", "A pedestrian crosses the road from the left."),
        ("The ego car comes to a stop.", None),
        ("A bus cuts in from the left. Then the ego car turns left.", None),
    ],
)
def test_a_clip_is_played_backward_only_where_that_gives_an_exact_opposite(text, backward):
    assert played_backward(text) == backward


def test_the_detector_finds_each_varied_drives_maneuver():
    for index, (kind, side) in enumerate(VARIED_MANEUVERS):
        events = detect(build_world(draw_varied_drive(1, index))[0], DetectionSettings())
        assert kind == "none" or [kind, side] in events[["kind", "side"]].values.tolist()
