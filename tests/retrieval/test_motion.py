"""The model of tracks and camera motion: its data, its training, and what the shipped weights know."""

import numpy as np
import pandas as pd
import pytest
import torch

from benchmarks.motion_search import scorer
from benchmarks.motion_search.logs import QUERIES, filmed_scene
from benchmarks.motion_search.scores import LABEL_COLUMNS, figures
from benchmarks.perception.geometry import as_seen
from drivecap.errors import InputError
from drivecap.perception.driving.view import PinholeView
from drivecap.retrieval.motion.examples import draw_windows
from drivecap.retrieval.motion.labels import NO, YES, Truth, grades
from drivecap.retrieval.motion.model import MotionModel, shipped_model
from drivecap.retrieval.motion.network import token_vectors
from drivecap.retrieval.motion.tokens import CAMERA, WINDOW_TICKS, BoxTrack, Filmed, window_ticks
from drivecap.retrieval.motion.training import MotionTrainer
from drivecap.retrieval.settings import MotionSettings
from tests.maneuvers.built import moved
from tests.maneuvers.cases import SHOWN


def standing(ticks, tracks):
    zeros = np.zeros(ticks)
    return Filmed(tracks, PinholeView(0.5, 0.28, 0.6), 0.5625, zeros, zeros, zeros + np.nan)


def test_a_move_is_judged_by_the_part_that_was_seen():
    steady = np.ones((2, WINDOW_TICKS))
    left_m = steady * np.linspace(3.5, 0, WINDOW_TICKS)
    left_m[1, 8:] = np.nan
    judged = grades(
        Truth(15 * steady, left_m, 10 * steady, 0 * steady, 0 * steady, 10 * steady, *[0 * steady] * 2)
    )
    assert judged["cut_in"].tolist() == [[YES, NO], [NO, NO]]
    assert judged["lane_change"][0].tolist() == [NO, YES]
    assert not judged["cut_out"].any() and not judged["ego_lane_change"].any()


def test_generated_windows_are_the_same_for_a_seed_and_the_camera_shows_only_its_own_motion():
    first, second = draw_windows(30, 0), draw_windows(30, 0)
    assert np.array_equal(first.tokens, second.tokens) and np.isfinite(first.tokens).all()
    shown = first.grades[first.classes == CAMERA].reshape(-1, len(first.motions), 2).any(axis=(0, 2))
    names = np.array(first.motions)[shown]
    assert len(names) > 3 and all(name.startswith("ego_") for name in names)


@pytest.mark.parametrize("ticks", [2, 30, WINDOW_TICKS, 135])
def test_a_crowd_keeps_its_largest_and_the_camera_in_footage_of_any_length(ticks):
    tracks = [BoxTrack(str(n), 0, 0, np.tile([0.4, 0.5, 0.6, 0.5 + n / 50], (140, 1))) for n in range(20)]
    tokens = standing(ticks, tracks).tokens(window_ticks(ticks))
    assert np.isfinite(tokens.values).all() and tokens.first_ticks.max() + WINDOW_TICKS >= ticks
    assert set(tokens.tracks) == {CAMERA, *(range(8, 20) if ticks > 2 else ())}


def test_training_lowers_the_loss_and_numpy_gives_what_torch_learned(tmp_path):
    settings = MotionSettings(drives=20, sentences=200, epochs=3, batch_size=64)
    trainer = MotionTrainer(settings, tmp_path / "paces")
    history = trainer.fit(path := tmp_path / "weights.safetensors", "Training")
    assert history[-1]["loss"] < 0.8 * history[0]["loss"]
    tokens = trainer.batches[0].tokens
    with torch.no_grad():
        learned = token_vectors(dict(trainer.model.cpu().weights.items()), tokens).numpy()
    np.testing.assert_allclose(MotionModel(path).vectors(tokens.numpy()), learned, atol=1e-3)
    path.write_bytes(path.read_bytes()[:999])
    with pytest.raises(InputError, match="not a readable motion model"):
        MotionModel(path)


@pytest.mark.parametrize("kind", ["cut_in", "cut_out", "pedestrian_crossing", "turn"])
def test_the_shipped_model_tells_the_kind_and_side_of_another_generators_drive_and_of_its_mirror(kind):
    scene = SHOWN[kind].scene
    sides = sorted(["left", "right"], key=SHOWN[kind].side.__ne__)
    footage = dict(
        zip(
            sides,
            (filmed_scene(as_seen(each, 0.02)) for each in (scene, moved(scene, mirror=True))),
            strict=True,
        )
    )
    score = scorer(shipped_model(), footage)
    for side in sides:
        chances = {name: its.max() for name, its in score(QUERIES[kind].format(side)).items()}
        assert chances.pop(side) > 0.5 > max(chances.values())
        assert score("a truck reverses")[side].max() < 0.2


@pytest.mark.parametrize(
    "text",
    [
        "",
        "?",
        "traffic",
        "a taxi on the left",
        "a red car",
        "a stop sign",
        "no car cuts in",
        "a dog crosses the road",
        "\u00e9 " * 500,
    ],
)
def test_text_that_affirms_no_known_motion_is_no_query(text):
    assert shipped_model().query(text) is None


def test_each_clause_that_tells_of_motion_counts():
    query = shipped_model().query
    assert len(query("it rains, and a car cuts in and we brake hard").vectors) == 2
    assert query("we brake and swerve").is_of_ego and not query("a bus brakes and swerves").is_of_ego


def test_the_benchmark_counts_a_tie_as_wrong():
    labels = pd.DataFrame([("a", "a vehicle cuts in from the left", 2, 3, True)], columns=LABEL_COLUMNS)
    starts_s = {name: np.zeros(1) for name in "ab"}
    blind = figures(lambda _: {name: np.zeros(1) for name in "ab"}, starts_s, labels)
    right = figures(
        lambda text: {"a": np.ones(1) * (text == labels["query"][0]), "b": np.zeros(1)}, starts_s, labels
    )
    assert (blind["in_or_out"], blind["side"], blind["map"][:3]) == ("0 of 1", "0 of 1", "0.5")
    assert (right["in_or_out"], right["side"], right["map"][:3]) == ("1 of 1", "1 of 1", "1.0")
