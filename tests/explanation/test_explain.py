import json

import pytest
from PIL import Image

from drivecap.maneuvers import DetectionSettings, detect
from drivecap.sources import find_sources
from tests.running import drivecap
from tests.videos import write_road

SLOWING = [{"time_s": t, "x_m": 10 * t - t * t, "y_m": 0} for t in (0, 1, 2, 3)]


@pytest.fixture
def explain(tmp_path):
    return lambda *arguments: drivecap("explain", *arguments, "--json", "--library", tmp_path / "none")


@pytest.fixture
def planned(explain, tmp_path):
    Image.new("RGB", (640, 360), "gray").save(tmp_path / "front.jpg")
    (tmp_path / "camera.csv").write_text("width_px,height_px,fx_px\n1280,720,900\n")

    def run(name, text):
        (tmp_path / name).write_text(text)
        return explain(
            "--plan",
            tmp_path / name,
            "--image",
            tmp_path / "front.jpg",
            "--calibration",
            tmp_path / "camera.csv",
        )

    return run


def test_without_a_model_the_rules_answer_and_say_so(explain, sample_folder, tmp_path):
    result = explain(
        sample_folder / "train" / "synthetic-0-0002", "--at", 3, "--overlay", tmp_path / "plan.png"
    )
    answer = json.loads(result.stdout)
    assert (answer["action"], answer["by"]) == ("I will change lanes to the left.", "rules")
    assert "No trained model" in answer["note"]
    assert (40, 110, 255) in {color for _, color in Image.open(tmp_path / "plan.png").getcolors(10**6)}
    assert not (tmp_path / "none").exists()


def test_real_turns_stops_and_lane_changes_are_told_just_before_they_happen(explain, shared_data):
    words, told = (
        {"turn": "turn {}", "lane_change": "change lanes to the {}", "stop": "come to a stop"},
        set(),
    )
    for source in find_sources(shared_data / "av2"):
        scene = source.read()
        for event in detect(scene, DetectionSettings()).itertuples():
            if event.kind in words and 1.5 < event.time_s < scene.duration_s - 1:
                action = json.loads(explain(source.path, "--at", event.time_s - 1.5).stdout)["action"]
                assert words[event.kind].format(event.side) in action
                told.add(event.kind)
    assert told == set(words)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("plan.json", json.dumps({"plan": SLOWING, "lane_lines": [[{"x": 0, "y": 2}, {"x": 40, "y": 2}]]})),
        ("list.JSON", json.dumps(SLOWING[::-1])),
        (
            "plan.csv",
            "My plan\n\nTime (s);X;Y;Line\n"
            "100;0;0;\n101,5;12,75;0;\n\n103;21;0;plan\n;0;2;Lane 1\n;40;2;Lane 1\n",
        ),
    ],
)
def test_a_planners_output(planned, name, text):
    answer = json.loads(planned(name, text).stdout)
    assert (answer["action"], answer["justification"][:28]) == (
        "I will slow down.",
        "Other road users are unknown",
    )


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "time_s,x_m,y_m\n", "has 0 points"),
        ("a.json", '{"plan": []}', "has 0 points"),
        ("a.json", '{"plan": [[0, 1]]}', "must be JSON of the form"),
        ("a.csv", "time_s,x_m,y_m\n0,0,0\n1,-5,0\n2,-10,0\n", "behind the camera"),
        ("a.csv", "time_s,x_m,y_m\n0,0,0\n0,5,0\n", "as in an earlier row"),
        ("a.csv", "time_s,x_m,y_m\n0,0,0\n500,5,0\n", "give its times in seconds"),
        ("a.csv", "time_s,x_m,y_m\n0,900,700\n1,905,700\n", "must start at the car"),
        ("a.csv", "time_s,x_m,y_m,speed\n0,0,0,36\n1,10,0,36\n", "give them in m/s"),
        ("a.csv", "time_s,x_m,y_m\n0,0,0\n1,0,10\n", "sets off sideways"),
    ],
)
def test_a_bad_plan_gets_one_sentence(planned, name, text, cause):
    result = planned(name, text)
    assert result.exit_code == 1 and cause in result.stderr and len(result.stderr.splitlines()) == 1


def test_a_time_past_the_end_and_a_plain_video_are_refused(explain, sample_folder, tmp_path):
    for time_s in (9.5, -1, "nan"):
        assert (
            "choose a time from 0 to 9.0 s"
            in explain(sample_folder / "train" / "synthetic-0-0000", "--at", time_s).stderr
        )
    assert "holds no plan" in explain(write_road(tmp_path / "a.mp4", 3), "--at", 1).stderr
