"""`drivecap benchmark` on tiny labelled sets."""

import json

import mlflow
import pytest
from PIL import Image

from drivecap.evaluation.inputs import read_traffic_qa
from drivecap.evaluation.labelled_questions import labelled_questions
from drivecap.evaluation.qa import chosen_option
from tests.running import drivecap, tiny_params
from tests.videos import write_road


@pytest.fixture
def benchmark(library):
    def figures(name, *arguments):
        result = drivecap("benchmark", name, *arguments, "--library", library.root)
        assert result.exit_code == 0 and "%|" not in result.stderr, result.output
        client = mlflow.MlflowClient(library.tracking_uri)
        (run,) = client.search_runs([client.get_experiment_by_name(f"benchmark-{name}").experiment_id])
        return run.data.metrics

    return figures


def test_images_are_judged_by_class_and_by_group(benchmark, colors, tmp_path):
    for folder, color in (("warm/red", "red"), ("cold/green", "lime"), ("cold/blue", "blue")):
        (tmp_path / "signs" / folder).mkdir(parents=True)
        for number in range(2):
            Image.new("RGB", (9, 9), color).save(tmp_path / "signs" / folder / f"{number}.png")
    figures = benchmark("images", tmp_path / "signs", "-k", 2)
    assert (figures["class/2/precision"], figures["class/2/recall"], figures["class/2/ndcg"]) == (1, 1, 1)
    assert figures["group/2/recall"] == pytest.approx((1 + 0.5 + 0.5) / 3)


def test_videos_and_moments(benchmark, library, colors, tmp_path):
    videos = write_road(tmp_path / "a.mp4", 10, red=(3, 5)), write_road(tmp_path / "b.mp4", 10, blue=(6, 8))
    drivecap("index", *videos, "--library", library.root)
    (tmp_path / "q.csv").write_text("Query;Video;Start;End\nred;a.mp4;3;7\nblue;a.mp4;6;8\n")
    assert benchmark("videos", tmp_path / "q.csv")["drivecap/right_in_1"] == 0.5
    figures = benchmark("moments", tmp_path / "q.csv")
    assert (figures["miou"], figures["r1_iou0.5"], figures["r1_iou0.7"]) == (0.25, 0.5, 0)
    assert figures["dr1_iou0.5"] == pytest.approx(0.8 / 2)


def test_questions_are_scored_by_type(benchmark, tiny_encoder, tiny_vlm, tmp_path):
    header = ["vid_filename", "q_body", "q_type", "option0", "option1", "option2", "option3", "answer"]
    rows = [
        header,
        ["a.mp4", "Red?", "U", "", "Yes", "No", "", 1],
        ["gone.mp4", "Why?", "A", "a", "b", "", "", 0],
    ]
    (tmp_path / "qa.jsonl").write_text("\n".join(map(json.dumps, rows)))
    write_road(tmp_path / "in" / "a.mp4")
    figures = benchmark(
        "qa", tmp_path / "qa.jsonl", tmp_path / "in", "--params", tiny_params(tiny_encoder, tiny_vlm)
    )
    assert (figures["all/questions"], figures["understanding/chance"]) == (1, 0.5)


@pytest.mark.parametrize(
    ("answer", "place"),
    [("B", 1), ("Answer: C. None", 2), ("(A)", 0), ("A bus, so yes", 1), ("None.", 2), ("Hm", None)],
)
def test_an_answer_is_read_by_letter_or_by_words(answer, place):
    assert chosen_option(answer, ("No", "Yes", "None")) == place


def test_real_question_files(shared_data):
    third = read_traffic_qa(shared_data / "formats" / "sutd_trafficqa.jsonl")[2]
    assert third.options[third.answer] == "A few scratches or dents"
    questions = labelled_questions(shared_data)
    derived = {(each.video, each.text): each.options[each.answer] for each in questions}
    assert derived["london_05", "How many buses appear in the video?"] == "Six or more"
    assert list(derived.values()).count("Yes") == list(derived.values()).count("No") > 20


@pytest.mark.parametrize("broken", ["annotations_vehicle/a_vehicle.xml", "annotations_traffic/a_traffic.xml"])
def test_a_broken_annotation_file_is_named(tmp_path, broken):
    for name, text in (("annotations/a.xml", "<annotations/>"), (broken, "<cut off")):
        (tmp_path / "jaad" / name).parent.mkdir(parents=True)
        (tmp_path / "jaad" / name).write_text(text)
    result = drivecap("benchmark", "qa", tmp_path, "--library", tmp_path / "library")
    assert result.exit_code == 1
    assert result.stderr.startswith(f"Error: {broken.split('/')[1]} cannot be read as XML")


def test_a_clip_without_frames_of_the_cars_actions_has_no_question_on_them(tmp_path):
    for name in ("annotations/a.xml", "annotations_vehicle/a_vehicle.xml"):
        (tmp_path / "jaad" / name).parent.mkdir(parents=True)
        (tmp_path / "jaad" / name).write_text("<annotations/>")
    box = '<box frame="0" xtl="0" ytl="0" xbr="9" ybr="9"/>'
    (tmp_path / "b.xml").write_text(f'<annotations><track id="0" label="bus">{box}</track></annotations>')
    assert {each.video for each in labelled_questions(tmp_path)} == {"b"}
