import shutil

import numpy as np
import pytest
from PIL import Image

from benchmarks.captioning import packaged_prompts
from benchmarks.clips import clips_and_events, facts_of
from drivecap.captions.answers import Answers
from drivecap.captions.engine import caption_clips
from drivecap.captions.facts import facts_by_clip
from drivecap.captions.in_view import find_in_view, with_those_in_view
from drivecap.captions.prompts import choose_template
from drivecap.captions.settings import CaptionSettings
from drivecap.captions.stored import with_described
from drivecap.errors import InputError
from drivecap.library.jobs import Partitions
from drivecap.library.stages import OBSERVATIONS
from drivecap.models.encoder import Tokenizer
from drivecap.models.vlm import Completion
from drivecap.parallel import Lazy
from drivecap.sources import find_sources

TEMPLATES = packaged_prompts()
CUT_IN_LOG = "synthetic-0-0000"


class ScriptedVlm:
    def __init__(self, script, fail_after=None):
        self.script, self.asked, self.fail_after = script, [], fail_after

    def answers(self, requests):
        for request in requests:
            if len(self.asked) == self.fail_after:
                raise KeyboardInterrupt
            self.asked.append(request)
            yield request, Completion(self.script(request), True)


def prepare(source, library, **changes):
    settings = CaptionSettings(**changes)
    scenes, clips, events = clips_and_events(find_sources(source), library)
    return scenes, clips, events, settings


@pytest.fixture
def caption(library, tiny_encoder):
    def run(source, vlm, /, **changes):
        scenes, clips, events, settings = prepare(
            source, library, appearance_encoder={"model": tiny_encoder}, **changes
        )
        facts = facts_by_clip(clips, facts_of(scenes, clips, events, library, settings), scenes.logs)
        answers = Answers(settings.vlm, library)
        answers.vlm, clips = Lazy(lambda: vlm), with_described(clips, settings)
        facts = with_those_in_view(
            facts, find_in_view(scenes, clips[clips["described"]], Partitions(library, OBSERVATIONS)).rows
        )
        table = caption_clips(clips, facts, TEMPLATES, answers, Tokenizer(tiny_encoder), library, settings)
        return table.set_index("variant")

    return run


@pytest.fixture
def cut_in_log(sample_folder, tmp_path):
    return shutil.copytree(sample_folder / "train" / CUT_IN_LOG, tmp_path / CUT_IN_LOG)


def test_each_variant_is_told_what_it_should_be(caption, cut_in_log):
    captions = caption(cut_in_log, ScriptedVlm(lambda request: "A bus cuts in from the left. The sky is"))
    told = {variant: prompt.split("<frames>")[-1] for variant, prompt in captions["prompt"].items()}
    assert "cut" not in told["vlm_only"]
    assert "cut-in" in told["default"] and "left" not in told["default"] and "bus" not in told["default"]
    assert "bus A cuts in from the left" in told["enriched"] and " m away" in told["enriched"]
    assert captions.loc["enriched", "text"].endswith("The sky is")
    assert captions.loc["enriched", "problems"] == "cut_off"
    assert "bus cuts in from the left" in told["checked"] and "lanes in its direction" in told["checked"]


def test_only_what_the_frames_show_is_kept_of_a_draft(caption, cut_in_log, monkeypatch):
    monkeypatch.setattr(
        "drivecap.captions.appearance.AppearanceReader.shows", lambda _self, _frames, thing: thing == "palms"
    )
    draft = "A bus cuts in from the left. There are palms. There is a castle."
    captions = caption(cut_in_log, ScriptedVlm(lambda request: draft))
    checked = captions.loc["checked"]
    assert (checked["attempt"], checked["verdict"]) == ("first", "passed")
    assert checked["text"].count("cuts in") == 1 and checked["text"].endswith("direction. There are palms.")
    assert captions.loc["enriched", ["text", "verdict"]].tolist() == [draft, "unverified"]


def test_a_draft_that_is_all_wrong_leaves_the_facts(caption, cut_in_log):
    captions = caption(cut_in_log, ScriptedVlm(lambda r: "We turn left. A cyclist is there."))
    assert captions.loc["checked", ["attempt", "verdict"]].tolist() == ["fallback", "passed"]
    assert "turn" not in captions.loc["checked", "text"] and "cyclist" not in captions.loc["checked", "text"]
    assert "wrong_road_user" in captions.loc["enriched", "problems"]


def test_marks_reach_the_vlm_and_never_the_training_frames(caption, cut_in_log, library):
    def has_mark(path):
        pixels = np.asarray(Image.open(library.root / path)).astype(int)
        return ((pixels[..., 0] > 200) & (pixels[..., 1] < 70) & (pixels[..., 2] > 200)).any()

    captions = caption(cut_in_log, ScriptedVlm(lambda request: "A road."))
    assert all(map(has_mark, captions.loc["checked", "frames"]))
    clip_frames = prepare(cut_in_log, library)[1]["frames"][0]
    assert list(captions.loc["default", "frames"]) == list(clip_frames)
    assert not any(map(has_mark, clip_frames))


def test_an_interrupted_run_keeps_its_answers(caption, sample_folder):
    first, second = ScriptedVlm(lambda r: "A road.", fail_after=5), ScriptedVlm(lambda r: "A road.")
    with pytest.raises(KeyboardInterrupt):
        caption(sample_folder, first, variants=["default"], vlm={"batch_size": 5})
    assert len(caption(sample_folder, second, variants=["default"])) == 7
    assert len(second.asked) == 2


def test_a_plain_video_is_asked_about_once_and_has_no_rules_caption(caption, shared_data):
    vlm = ScriptedVlm(lambda request: "The ego car brakes hard.")
    captions = caption(
        shared_data / "video/dashcam/highway_02.mp4",
        vlm,
        variants=["rules", "vlm_only", "default", "enriched"],
    )
    assert len(vlm.asked) == 1
    assert captions["verdict"].to_dict() == dict.fromkeys(["vlm_only", "default", "enriched"], "unverified")


def test_a_drawing_gets_the_rules_caption_only_unless_asked(caption, cut_in_log):
    shutil.rmtree(cut_in_log / "sensors")
    vlm = ScriptedVlm(lambda request: "A road.")
    assert caption(cut_in_log, vlm)["origin"].to_dict() == {"rules": "rendered"}
    assert not vlm.asked
    assert "cuts in" in caption(cut_in_log, vlm, describe_rendered=True).loc["checked", "text"]


def test_an_event_needs_frames_on_both_sides_and_a_visible_actor(cut_in_log, library):
    scenes, clips, events, settings = prepare(cut_in_log, library)

    def shown(**changes):
        return facts_of(scenes, clips, events.assign(**changes), library, settings)

    assert shown()["crop"].str.endswith(".jpg").tolist() == [True]
    assert shown(time_s=0.3).empty
    assert shown(time_s=9.7).empty
    assert shown(track_id="someone unseen").empty


def test_without_calibration_nothing_is_marked_or_cropped(cut_in_log, library):
    shutil.rmtree(cut_in_log / "calibration")
    scenes, clips, events, settings = prepare(cut_in_log, library)
    (fact,) = facts_of(scenes, clips, events, library, settings).itertuples()
    assert (fact.kind, fact.crop, len(fact.marked_frames)) == ("cut_in", "", 0)


def test_a_cap_on_clips_reaches_both_splits(sample_folder, library):
    clips = prepare(sample_folder, library)[1]
    assert (
        with_described(clips, CaptionSettings(max_vlm_clips=4)).query("described")["split"].tolist()
        == ["train"] * 2 + ["val"] * 2
    )


def test_a_template_of_ones_own_is_checked(tmp_path):
    path = tmp_path / "mine.txt"
    path.write_text("\ufeffCosts $5 {really}\n<frames>\n$facts")
    assert choose_template(str(path), TEMPLATES).startswith("Costs $5 {really}")
    path.write_text("No place for the pictures. $facts")
    with pytest.raises(InputError, match="<frames>"):
        choose_template(str(path), TEMPLATES)
