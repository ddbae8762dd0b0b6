"""A reasoning model's thoughts are no part of its answer."""

import pytest
import torch
from PIL import Image

from drivecap.captions.answers import Answers
from drivecap.files import write_json
from drivecap.models.settings import VlmSettings
from drivecap.models.vlm import Request, load_vlm
from drivecap.models.vlm.decoding import Decoding
from drivecap.models.vlm.plain import PlainVlm
from drivecap.models.vlm.thoughts import answer_pieces

ANSWER = "A bus [red] stops <5 m ahead, I think."
OPENED = [
    ANSWER,
    f"<think>\nA car?\n</think>\n\n{ANSWER}",
    f"<THINKING>A car?</THINKING>{ANSWER}<thought>Or a van",
    f"[THINK]A car?[/THINK]{ANSWER}",
    f"◁think▷A car?◁/think▷ {ANSWER}",
    f"<seed:think>A car?</seed:think>{ANSWER}",
    f"<|channel>thought\nA car?<channel|>{ANSWER}",
    f"<think>A car?</think><answer><|begin_of_box|>{ANSWER}<|end_of_box|></answer>",
    ANSWER.replace("stops", "<reasoning>Does it?</reasoning>stops"),
]
UNOPENED = [f"A car?\n</think>\n\n{ANSWER}", f"A car? <think>No.</think> A van?</think>{ANSWER}"]


@pytest.fixture
def asked(tmp_path):
    Image.new("RGB", (64, 64)).save(tmp_path / "frame.png")
    return Request("", (tmp_path / "frame.png",), "What happens?", 99)


@pytest.fixture
def endpoint(server):
    return VlmSettings(endpoint={"url": f"http://127.0.0.1:{server.server_port}/v1"})


@pytest.mark.parametrize("reply", OPENED + UNOPENED)
def test_an_endpoint_gives_only_the_answer_whole_or_streamed(reply, server, endpoint, asked):
    server.answer = reply
    vlm = load_vlm(endpoint)
    assert dict(vlm.answers([asked]))[asked].text == ANSWER
    assert ["".join(vlm.stream(asked)) for _ in range(2)] == [ANSWER, ANSWER]


def test_an_answer_is_passed_on_before_the_reply_ends():
    reply = iter(["<thi", "nk>Hm.</think>", "A bus", " stops."])
    assert next(answer_pieces(reply)) == "A bus" and list(reply) == [" stops."]


@pytest.mark.parametrize(("stored", "requests"), [(OPENED[1], 0), (UNOPENED[0], 0), ("A car?</think>", 1)])
def test_a_stored_answer_loses_its_thoughts_and_is_asked_again_if_nothing_is_left(
    stored, requests, server, endpoint, asked, library
):
    server.answer = ANSWER
    answers = Answers(endpoint, library)
    write_json(answers._file(asked), {"text": stored, "finished": True})
    answers.gather([asked], "Test")
    assert (answers[asked].text, len(server.seen)) == (ANSWER, requests)


def test_a_local_model_gives_only_the_answer_even_if_its_tags_are_special_tokens(
    tiny_vlm, asked, monkeypatch
):
    loaded = load_vlm(VlmSettings(model=tiny_vlm, precision="fp32"))
    tokenizer = loaded.processor.tokenizer
    tokenizer.add_tokens(["[THINK]", "[/THINK]"], special_tokens=True)
    vlm = type(loaded)(loaded.model, loaded.processor, 1)
    tokens = tokenizer.encode(f"[THINK]A car?[/THINK]{ANSWER}", add_special_tokens=False)
    steps = [Decoding(0, tokens[: n + 1], n + 1 == len(tokens), True) for n in range(len(tokens))]
    monkeypatch.setattr("drivecap.models.vlm.local.decode", lambda *_: steps)
    monkeypatch.setattr(
        vlm.model, "generate", lambda input_ids, **_: torch.tensor([[*input_ids[0], *tokens]])
    )
    assert "".join(vlm.stream(asked)) == ANSWER
    assert (
        dict(vlm.answers([asked]))[asked].text == dict(PlainVlm.answers(vlm, [asked]))[asked].text == ANSWER
    )


def test_a_thought_that_a_local_models_template_opens_is_closed(tiny_vlm, asked):
    vlm = load_vlm(VlmSettings(model=tiny_vlm, precision="fp32"))
    plain = vlm.prompt_of(asked)
    vlm.processor.chat_template += "{{ '<think>\\n' }}"
    assert vlm.prompt_of(asked) == f"{plain}<think>\n\n</think>\n\n"
