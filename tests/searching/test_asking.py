"""Questions are answered from the facts, and by a VLM only where they are about looks."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from drivecap.cli import main
from drivecap.maneuvers.language.reader.lexicon import Vocabulary
from drivecap.searching.asking.questions import parse_question
from tests.logs import write_monday
from tests.reviewing import Reviewer
from tests.running import drivecap
from tests.videos import write_road


class Scripted:
    """It leans far to yes, and a little farther for pictures with red in them."""

    def __init__(self):
        self.requests, self.says = [], "It is gray."

    def stream(self, request):
        assert all(path.exists() for path in request.pictures)
        self.requests.append(request)
        yield from (f" {word}" for word in self.says.split())

    def option_scores(self, picture, choices):
        pixels = np.asarray(Image.open(picture).convert("RGB")).astype(int)
        has_red = (pixels[..., 0] - pixels[..., 1] > 100).any()
        return [np.array([5.0 + 3 * has_red, 0]) for _ in choices]


@pytest.fixture
def vlm(monkeypatch):
    vlm = Scripted()
    for place in ("drivecap.models.vlm", "drivecap.app.chat"):
        monkeypatch.setattr(f"{place}.load_vlm", lambda *_: vlm)
    return vlm


def answers(source, *questions, options=()):
    arguments = ["ask", str(source), questions[0], "--json", "--chat", *map(str, options)]
    result = CliRunner().invoke(main, arguments, input="\n".join(questions[1:]), catch_exceptions=False)
    return dict(zip(questions, map(json.loads, result.stdout.splitlines()), strict=True))


@pytest.mark.parametrize(
    ("text", "form"),
    [
        ("How many buses appear in the video?", "how_many"),
        ("How often does the car stop?", "how_many"),
        ("Is a vehicle going the wrong way?", "whether"),
        ("Can you see a cyclist?", "whether"),
        ("Does the bus turn left or right?", "which_way"),
        ("When does the cut-in happen?", "when"),
        ("When is it busiest?", "busiest"),
        ("How close does the cyclist get to us?", "distance_m"),
        ("How fast are we going?", "speed_mps"),
        ("What is the post-encroachment time?", "pet_s"),
        ("What is the folowing distance?", "gap_m"),
        ("What happens?", "what_happens"),
        ("Describe the scene", "describe"),
        ("What is the weather like?", "looks"),
        ("Why does the car stop?", "beyond"),
    ],
)
def test_a_question_has_a_form(text, form):
    assert parse_question(text, Vocabulary()).form == form


def test_follow_ups_are_about_what_was_found(tmp_path):
    expected = {
        "When does the car cut in?": 5.5,
        "Which side does it come from?": "left",
        "What kind of vehicle?": "car",
        "How close does it get?": 18.6,
        "Did we hit it?": False,
        "How many cars are there?": 1,
        "And motorcycles?": 0,
        "Which side?": None,
        "How fast are we going at 3 s?": 54,
        "And at 99 s?": None,
        "How many cars are parked?": 0,
        "And moving?": 1,
        "Apart from buses, which vehicles are the most common?": "cars",
        "Apart from cars, which vehicles are the most common?": None,
    }
    given = answers(write_monday(tmp_path / "monday"), *expected)
    assert {question: answer["value"] for question, answer in given.items()} == pytest.approx(
        expected, abs=0.2
    )


def test_one_of_several_events_is_picked_by_its_place(tmp_path):
    expected = {
        "Is there a cut-in?": True,
        "When is the first one?": 5.5,
        "And the second?": None,
        "How long is the clip?": 12,
        "How fast are we at t = 3 s?": 54,
        "Is the truck moving?": None,
    }
    given = answers(write_monday(tmp_path / "monday", end_s=12), *expected)
    assert [answer["value"] for answer in given.values()] == pytest.approx([*expected.values()], abs=0.2)


def test_the_model_denies_no_motion_and_guesses_at_no_pronoun(tmp_path, vlm):
    questions = ["Is there a fence?", "Does it drive along a fence?", "What color are they?"]
    given = answers(write_road(tmp_path / "a.mp4"), *questions)
    assert [each["answer"][:3] for each in given.values()] == ["No.", "I c", "I c"]


def test_coarse_footage_does_not_vouch_for_a_truck(tmp_path, detector, monkeypatch):
    monkeypatch.setattr(detector, "labels", ("truck", "bus", "person"))
    video = write_road(tmp_path / "a.mp4", red=(1, 5), green=(6, 10))
    truck, bus = answers(video, "Is there a truck?", "Is there a bus?").values()
    assert "trucks from vans" in truck["answer"] and bus["value"] is True


def test_the_car_is_the_one_in_the_event_and_the_answer_says_who_is_meant(tmp_path):
    question = "How fast is the car?"
    with_it, alone = (
        answers(write_monday(tmp_path / name, cuts_in=cuts_in), question)[question]["answer"]
        for name, cuts_in in (("with", True), ("alone", False))
    )
    assert with_it.startswith("For the car, the speed") and alone.startswith("For the ego car, the speed")


def test_no_number_maneuver_or_danger_comes_from_the_model(tmp_path, vlm):
    vlm.says = "It is 100 mph. There are two trees. It looks dangerous. We brake hard. The sky is gray."
    measures = [
        f"What is the {name}?" for name in ("average speed", "following distance", "post-encroachment time")
    ]
    video = write_road(tmp_path / "a.mp4", red=(1, 7))
    given = answers(
        video, *measures, "Did anyone run a red light?", "Wie viele Autos sind das?", "What is the sky like?"
    )
    assert given.pop("What is the sky like?")["answer"] == "The model says: The sky is gray."
    assert (
        all(each["answer"].startswith("I cannot tell") for each in given.values()) and len(vlm.requests) == 1
    )


def test_a_log_answers_from_its_facts_with_no_model(tmp_path, monkeypatch):
    monkeypatch.setattr("drivecap.models.vlm.load_vlm", lambda *_: pytest.fail("A model was loaded."))
    expected = {
        "Does a car cut in?": ("Yes. A car cuts in from the left", True),
        "Does a car cut in from the right?": ("No.", False),
        "Is there a bus?": ("No.", False),
        "How many cars are there?": ("1.", 1),
        "How many trucks are there?": ("0.", 0),
        "From which side does a car cut in?": ("A car cuts in from the left", "left"),
        "When does a car cut in?": ("A car", 5.5),
        "How close does a car get?": ("For the car, the distance from center to center is 19 m", 18.6),
        "How fast are we going?": ("For the ego car, the speed is about 54 km/h", 54),
        "What is ahead of us?": ("A car.", "car"),
        "What happens?": ("A car cuts in from the left", None),
        "Is the road wet?": ("I cannot tell: it has no camera pictures", None),
        "Does a car cut in illegally?": ("I cannot tell", None),
        "Why does a car cut in?": ("I cannot tell", None),
    }
    given = answers(write_monday(tmp_path / "monday"), *expected)
    for question, (start, value) in expected.items():
        answer = given[question]
        assert answer["answer"].startswith(start) and answer["by"] == "facts", (question, answer["answer"])
        if question != "What happens?":
            assert answer["value"] == (pytest.approx(value, abs=0.2) if isinstance(value, float) else value)
    (moment,) = given["Does a car cut in?"]["moments"]
    assert moment["track_ids"][0] == "007" and moment["start_s"] < 5.5 < moment["end_s"]


def test_what_is_unknown_in_the_stretch_is_no_no(tmp_path):
    log = write_monday(tmp_path / "late", cuts_in=False, tracks_from_s=4)
    question = "Is there a bus?"
    assert answers(log, question)[question]["answer"].startswith("I cannot tell")
    assert answers(log, question, options=["--start", 6])[question]["value"] is False


def test_a_video_is_counted_by_its_tracks_and_the_model_never_overrules_them(tmp_path, vlm):
    video = write_road(tmp_path / "a.mp4", red=(2, 5))
    given = answers(
        video,
        "How many cars are there?",
        "Is there a cyclist?",
        "When is it busiest?",
        "What is the cyclist wearing?",
    )
    counted, cyclist, busiest, wearing = given.values()
    assert (counted["value"], counted["answer"][:7]) == (1, "About 1")
    assert "too coarse" in cyclist["answer"] and cyclist["by"] == "facts"
    assert 2 <= busiest["value"] <= 5 and len(busiest["moments"]) == 1
    assert wearing["answer"] == "I cannot tell: no cyclist was found." and not vlm.requests


def test_a_glimpse_is_no_yes_and_fine_footage_can_say_no(tmp_path, monkeypatch):
    monkeypatch.setattr("drivecap.maneuvers.states.table._FEWEST_PIXELS", 0)
    monkeypatch.setattr("drivecap.searching.asking.evidence._SHORTEST_SURE_S", 4)
    video = write_road(tmp_path / "a.mp4", red=(1, 7), green=(8, 11))
    car, bus, cyclist = answers(video, "Is there a car?", "Is there a bus?", "Is there a cyclist?").values()
    assert (car["value"], bus["value"], cyclist["value"]) == (True, None, False)
    assert "but not clearly" in bus["answer"]


def test_a_color_that_tracking_has_read_needs_no_model(tmp_path, vlm):
    (answer,) = answers(write_road(tmp_path / "a.mp4", red=(1, 7)), "What color is the moving car?").values()
    assert (answer["value"], answer["by"], len(answer["moments"])) == ("red", "facts", 1)


def test_the_lean_to_yes_is_taken_out(tmp_path, vlm):
    video = write_road(tmp_path / "a.mp4", red=(1, 5))
    question = "Is there a sunset?"
    seen, unseen = (
        answers(video, question, options=part)[question] for part in (["--end", 6], ["--start", 6])
    )
    assert (seen["value"], seen["by"], unseen["value"]) == (True, "model", False)
    assert 1 <= seen["moments"][0]["time_s"] <= 5


def test_the_model_is_told_the_facts_and_its_sentences_against_them_are_dropped(sample_folder, vlm):
    vlm.says = "The sky\x1b is gray. A cyclist rides by. A bus cuts in from the right. It is dry"
    log = sample_folder / "train" / "synthetic-0-0000"
    arguments = ["ask", str(log), "What is the sky like?", "--start", "2", "--end", "8", "--chat"]
    printed = CliRunner().invoke(main, arguments, input="What grows there?\n").stdout
    assert printed == "The model says: The sky is gray. It is dry\n" * 2
    first, second = vlm.requests
    assert first.labels == tuple(f"Frame at {second + 0.5} s:" for second in range(2, 8))
    assert "A bus cuts in from the left" in first.question and first.question.endswith("sky like?")
    assert second.earlier[0][0] == first.question and second.question == "What grows there?"


def test_the_app_gives_the_commands_answer_and_respects_a_rejection(tmp_path, library, colors):
    log = write_monday(tmp_path / "monday")
    drivecap("index", log, "--library", library.root)
    reviewer = Reviewer(library.root)
    question = "Does a car cut in?"

    def asked():
        reply = reviewer.client.post(f"{reviewer.address('monday')}/ask", json={"question": question})
        lines = list(map(json.loads, reply.text.splitlines()))
        return "".join(line["text"] for line in lines), lines[-1]["value"]

    assert asked() == (answers(log, question)[question]["answer"], True)
    reviewer.judge("monday", "cut_in", "rejected")
    assert asked()[1] is False


def test_a_video_is_answered_by_a_local_model_and_mistakes_are_named(tiny_vlm, tmp_path):
    video, params = write_road(tmp_path / "a.mp4"), f"models.vlms.tiny.model={tiny_vlm},ask.max_tokens=20"
    for question in ("What is the weather like?", "Is the road wet?"):
        result = drivecap("ask", video, question, "--vlm", "tiny", "--params", params, "--json")
        assert json.loads(result.stdout)["by"] == "model"
    assert "lasts 12.0 s" in drivecap("ask", video, "What?", "--start", 30).stderr
    assert "There is no VLM named 'gpt'" in drivecap("ask", video, "What?", "--vlm", "gpt").stderr
