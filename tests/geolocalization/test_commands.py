import json
import re

import mlflow
import numpy as np
import pytest
import timm
from PIL import Image
from safetensors.torch import save_file

from drivecap.errors import InputError
from drivecap.geolocalization import study
from drivecap.geolocalization.questions import UNSURE, PlaceQuestion, agreement, description, sure_answer
from drivecap.geolocalization.settings import GeolocalizationSettings
from drivecap.parameters import place_questions
from drivecap.sources.decoding.images import read_photo
from tests.running import drivecap, read, stored_work, tiny_params
from tests.tiny_models import save_language_model

QUESTIONS = """
- {ask: "Any trees?", options: [yes, no], says: "Trees: {}."}
- {ask: "Roof?", options: [flat, pitched, none], says: "{} roofs."}
"""


@pytest.fixture
def pairs(tmp_path):
    rows = ["ground,aerial,latitude,longitude"]
    for number in range(8):
        for view in ("ground", "aerial"):
            (tmp_path / "pairs" / view).mkdir(parents=True, exist_ok=True)
            color = tuple(255 * (number >> bit & 1) for bit in range(3))
            Image.new("RGB", (40, 40 + (view == "ground")), color).save(
                tmp_path / "pairs" / view / f"{number}.png"
            )
        rows.append(f"ground/{number}.png,aerial/{number}.png,{number},10")
    (tmp_path / "pairs" / "pairs.csv").write_text("\n".join(rows))
    return tmp_path / "pairs"


@pytest.fixture
def command(library, tiny_encoder, tiny_vlm, tmp_path):
    (tmp_path / "questions.yml").write_text(QUESTIONS)
    own = {
        "questions": tmp_path / "questions.yml",
        "sentence_encoder": save_language_model(tmp_path / "bert", "bert"),
        "reranker.epochs": 2,
        "folds": 2,
        "stability_pictures": 2,
    }
    params = ",".join(
        [tiny_params(tiny_encoder, tiny_vlm), *(f"geolocalization.{k}={v}" for k, v in own.items())]
    )
    return lambda *arguments: drivecap(*arguments, "--library", library.root, "--params", params)


def test_locate_works_before_any_training_on_a_small_gallery(command, pairs):
    ranked = json.loads(command("locate", pairs / "ground" / "5.png", "--gallery", pairs, "--json").stdout)
    assert len(ranked) == 8 and [c["score"] for c in ranked] == sorted(
        (c["score"] for c in ranked), reverse=True
    )
    best = ranked[0]
    assert (best["aerial"], best["latitude"], best["longitude"]) == (str(pairs / "aerial" / "5.png"), 5, 10)
    assert best["differ"] == []
    bare = json.loads(
        command("locate", pairs / "ground" / "5.png", "--gallery", pairs / "aerial", "--json").stdout
    )
    assert "latitude" not in bare[0]
    assert "There is no file at" in command("locate", pairs / "typo.png", "--gallery", pairs).stderr


def test_only_what_the_picture_itself_speaks_for_is_said(command, pairs, monkeypatch):
    class LeansToYes:
        """It says yes to anything, and more firmly to green pictures than to red ones."""

        def option_scores(self, picture, choices):
            red, green, _ = np.asarray(Image.open(picture))[0, 0] / 255
            return [np.array([4 + 2 * (green - red), 0]), np.array([3, 0, 0.5 * green])]

    monkeypatch.setattr("drivecap.models.vlm.load_vlm", lambda *_, **__: LeansToYes())
    ranked = json.loads(command("locate", pairs / "ground" / "2.png", "--gallery", pairs, "--json").stdout)
    tiles = {each["latitude"]: each for each in ranked}
    assert [tiles[number]["description"] for number in (1, 2, 3)] == ["Trees: no.", "Trees: yes.", ""]
    assert [(len(tiles[n]["agree"]), len(tiles[n]["differ"])) for n in (1, 2, 3)] == [(0, 1), (1, 0), (0, 0)]


def test_an_answer_needs_both_models_where_a_question_has_looks():
    by_vlm = np.array([2.0, 0])
    answers = [sure_answer(by_vlm, np.array(cosines)) for cosines in ([0.1, 0.09], [0.09, 0.1])]
    assert answers == [0, UNSURE] and sure_answer(by_vlm / 10, np.array([0.1, 0.09])) == UNSURE
    assert agreement(np.array([0, 1, UNSURE, 1]), np.array([0, 0, 0, UNSURE])) == 0.5


def test_a_description_leaves_out_what_is_absent_and_each_sentence_stands_alone():
    questions = place_questions(GeolocalizationSettings())
    said = {"Are there railway tracks?": "no", "Are arrows painted on the road?": "yes"}
    answers = [each.options.index(said[each.ask]) if each.ask in said else UNSURE for each in questions]
    assert description(questions, answers) == "Arrows are painted on the road."
    sentences = [each.sentence(place) for each in questions for place in range(len(each.options))]
    assert not [each for each in sentences if re.search(r"(?i)\b(?:its?|they|some|none)\b", each)]
    with pytest.raises(InputError, match="unsaid must be one of the options"):
        PlaceQuestion.parse({"ask": "Wet?", "options": ["yes", "no"], "says": "{}", "unsaid": "dry"}, "mine")


def test_a_bad_tile_costs_only_itself_and_a_deep_gray_one_keeps_its_picture(command, pairs):
    (pairs / "aerial" / "0.png").write_text("not a picture")
    result = command("locate", pairs / "ground" / "5.png", "--gallery", pairs, "--json")
    assert (result.exit_code, len(json.loads(result.stdout))) == (1, 7)
    Image.fromarray(np.array([[1000, 3000, 5000]], np.uint16)).save(pairs / "deep.png")
    assert np.asarray(read_photo(pairs / "deep.png", "deep"))[0, :, 0].tolist() == [0, 127, 255]


def test_the_pipeline_keeps_a_reranker_only_if_it_wins(command, pairs, library, monkeypatch):
    run = ("run", pairs / "pairs.csv", "--pipeline", "geolocalization")
    assert command(*run).exit_code == 0
    scores = read(library.root, "place_scores").set_index(["stage", "metric"])
    assert scores.loc["default"].equals(scores.loc["first_stage"])
    assert scores.loc[("first_stage", "recall_at_1"), ["value", "queries", "tiles"]].tolist() == [1, 8, 8]
    client = mlflow.MlflowClient(library.tracking_uri)
    (logged,) = client.search_runs([client.get_experiment_by_name("drivecap").experiment_id])
    assert {
        "reranked/recall_at_5_within_0.5_km",
        "crop/cosine",
        "light/jaccard",
    } <= logged.data.metrics.keys()
    locate, before = ("locate", pairs / "ground" / "5.png", "--gallery", pairs), stored_work(library.root)
    assert "picture similarity alone" in command(*locate).stderr

    monkeypatch.setattr(study, "wins", lambda *_: True)
    assert command(*run).exit_code == 0
    assert stored_work(library.root) == before
    result = command(*locate)
    assert result.exit_code == 0 and "picture similarity alone" not in result.stderr
    (pairs / "aerial" / "7.png").unlink()
    assert "picture similarity alone" in command(*locate[:-1], pairs / "aerial").stderr


def test_a_sample4geo_checkpoint_loads_through_timm(command, pairs, tmp_path):
    weights = {
        f"model.{name}": t
        for name, t in timm.create_model("test_convnext", num_classes=0).state_dict().items()
    }
    save_file(weights, tmp_path / "weights.safetensors")
    locate = ("locate", pairs / "ground" / "5.png", "--gallery", pairs, "--json", "--params")
    own = (
        f"geolocalization.timm.weights={tmp_path / 'weights.safetensors'},geolocalization.timm.architecture="
    )
    assert json.loads(command(*locate, f"{own}test_convnext").stdout)[0]["latitude"] == 5
    assert "does not hold the weights of a test_resnet" in command(*locate, f"{own}test_resnet").stderr
