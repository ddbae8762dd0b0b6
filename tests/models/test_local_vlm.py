import re
import weakref
from dataclasses import replace
from functools import partial

import pytest
import torch
from PIL import Image

from drivecap.errors import InputError
from drivecap.models.settings import VlmSettings
from drivecap.models.vlm import Choice, Request, load_vlm
from drivecap.models.vlm.cpu_kernels import IN_PIECES
from drivecap.models.vlm.local import SharingVlm, load_parts
from drivecap.models.vlm.plain import PlainVlm
from tests.devices import on
from tests.tiny_models import save_vlm


@pytest.fixture
def pictures(tmp_path):
    paths = [tmp_path / f"{number}.png" for number in range(4)]
    for number, path in enumerate(paths):
        Image.effect_noise((64 + 32 * (number % 2), 64), 40 + 30 * number).convert("RGB").save(path)
    return paths


@pytest.mark.parametrize("family", ["smolvlm", "qwen3_vl", "qwen3_vl_moe"])
def test_batches_and_shared_prefixes_give_the_answers_of_generate(family, pictures, tmp_path):
    vlm = load_vlm(VlmSettings(model=save_vlm(tmp_path / "model", family), precision="fp32", batch_size=4))
    a, b, c, d = pictures
    requests = [
        Request("Look.", (a, b), "What happens?", 12),
        Request("Look.", (a, b), "What happens next, and why?", 9),
        Request("Look.", (a, c), "What happens next, and why?", 9),
        Request("Look.", (a, c), "What happens next, and why?", 11),
        Request("", (d, c, b), "Go on.", 10, opening="A bus"),
        Request("Other.", (b,), "Go on.", 1),
    ]
    encoded = []
    tower = getattr(vlm.model.model, "vision_model", None) or vlm.model.model.visual
    hook = tower.register_forward_hook(lambda *_: encoded.append(1))
    answers = dict(vlm.answers(requests))
    hook.remove()
    assert len(encoded) == len(pictures)
    assert answers == dict(PlainVlm.answers(vlm, requests))
    vlm.model.set_attn_implementation(IN_PIECES)
    assert dict(SharingVlm(vlm.model, vlm.processor, 4).answers(requests)) == answers
    assert answers[requests[2]].text != answers[requests[1]].text
    assert answers[requests[4]].text.startswith("A bus")
    assert not answers[requests[0]].finished


@pytest.mark.parametrize("family", ["smolvlm", "qwen3_vl", "llava_onevision", "internvl"])
def test_a_conversation_streams_and_depends_on_its_earlier_turns(family, pictures, tmp_path):
    vlm = load_vlm(VlmSettings(model=save_vlm(tmp_path / "model", family), precision="fp32"))
    first = Request(
        "Look.", tuple(pictures[:2]), "Why <image> <IMG_CONTEXT>?", 30, labels=("At 1 s:", "At 2 s:")
    )
    second = replace(first, earlier=(("What happens?", "A bus stops."),))
    prompt = vlm.processor.decode(vlm.inputs(second)["input_ids"][0], skip_special_tokens=True)
    assert re.search("Look.*At 1 s:.*At 2 s:.*What happens.*A bus stops.*Why", prompt, re.DOTALL)
    answers = dict(PlainVlm.answers(vlm, [first, second]))
    assert "".join(vlm.stream(second)).strip() == answers[second].text != answers[first].text
    with pytest.raises(StopIteration) as end:
        next(filter(lambda _: False, vlm.stream(second)))
    assert end.value.value == answers[second].finished


@pytest.mark.parametrize("family", ["smolvlm", "qwen3_vl"])
def test_choices_in_one_batch_are_those_made_one_by_one(family, pictures, tmp_path):
    vlm = load_vlm(VlmSettings(model=save_vlm(tmp_path / "model", family), precision="fp32"))
    choices = [Choice(f"Is it {'very ' * n}wide?", tuple("abcdefgh"[: 2 + n % 7])) for n in range(14)]
    scores = vlm.option_scores(pictures[1], choices)
    for ours, plain in zip(scores, PlainVlm.option_scores(vlm, pictures[1], choices), strict=True):
        assert ours == pytest.approx(plain, abs=1e-4) and ours.std() > 0
    assert vlm.option_scores(pictures[1], choices[5:6])[0] == pytest.approx(scores[5], abs=1e-4)


def test_a_batch_does_not_hold_its_prompts_caches_twice(tiny_vlm, pictures, monkeypatch):
    vlm, caches = load_vlm(VlmSettings(model=tiny_vlm, precision="fp32")), []
    prefill = vlm._prefill

    def watched(request):
        prompt = prefill(request)
        caches.append(weakref.ref(prompt.layers[0][0]))
        return prompt

    monkeypatch.setattr(vlm, "_prefill", watched)
    answers = vlm.answers([Request("Look.", (picture,), "Why?", 2) for picture in pictures])
    next(answers)
    # The last is kept for the next prompt to share.
    assert [cache() is None for cache in caches] == [True, True, True, False]


@on("cpu")
def test_the_quick_kernels_keep_a_bf16_model_s_predictions(tiny_vlm, pictures):
    request, logits = Request("Look.", tuple(pictures), "What happens?", 4), []
    for vlm in (PlainVlm, partial(SharingVlm, batch_size=1)):
        loaded = vlm(*load_parts(VlmSettings(model=tiny_vlm, precision="bf16")))
        with torch.inference_mode():
            logits.append(loaded.model(**loaded.inputs(request).to(torch.bfloat16)).logits.flatten().float())
    assert torch.cosine_similarity(*logits, dim=0) > 0.99


@on("cpu")
def test_the_converted_vision_blocks_keep_a_model_s_predictions(tiny_vlm, pictures):
    logits = []
    for int8 in (False, True):
        vlm = load_vlm(VlmSettings(model=tiny_vlm, precision="fp32", int8=int8))
        with torch.inference_mode():
            inputs = vlm.inputs(Request("Look.", tuple(pictures), "What happens?", 4))
            logits.append(vlm.model(**inputs).logits.flatten())
    assert torch.cosine_similarity(*logits, dim=0) > 0.999 and not torch.equal(*logits)


def test_a_folder_that_holds_no_model_is_named(tmp_path):
    with pytest.raises(InputError, match="could not be loaded"):
        load_vlm(VlmSettings(model=str(tmp_path)))


def test_frames_stay_beside_their_times_where_the_template_puts_pictures_first(pictures, tmp_path):
    vlm = load_vlm(VlmSettings(model=save_vlm(tmp_path / "model", "llava_onevision"), precision="fp32"))
    vlm.processor.chat_template = (
        "{% for part in messages[0].content if part.type == 'image' %}<image>{% endfor %}"
        "{% for part in messages[0].content if part.type == 'text' %}{{ part.text }}{% endfor %}"
    )
    prompt = vlm.prompt_of(Request("", tuple(pictures[:2]), "Why?", 9, labels=("At 1 s:", "At 2 s:")))
    assert re.findall(r"At . s|<image>", prompt) == ["At 1 s", "<image>", "At 2 s", "<image>"]
