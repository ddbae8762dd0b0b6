"""An endpoint's reply without an answer is a named failure, and is asked for again."""

import asyncio
import json

import pytest
from PIL import Image
from pydantic import SecretStr

from drivecap.app.chat import Chat
from drivecap.errors import InputError
from drivecap.models.settings import VlmSettings
from drivecap.models.vlm import Choice, Request, load_vlm
from drivecap.searching.asking.answer import Answer
from tests.running import drivecap, read

CAUSES = {
    "null": "reply was blank; check the server's log",
    "blank": "reply was blank; check the server's log",
    "thinking": "spent its tokens on thinking; turn thinking off",
    "hidden thinking": "spent its tokens on thinking; turn thinking off",
    "inline thinking": "spent its tokens on thinking; turn thinking off",
    "closed thinking": "sent only its thinking; turn thinking off",
    "unopened thinking": "sent only its thinking; turn thinking off",
    "only thinking": "sent only its thinking; turn thinking off",
    "refusal": "the model refused; reword",
    "filter": "content filter blocked the request; relax",
    "filter midway": "content filter blocked the request; relax",
    "filter error": "content filter blocked the request; relax",
}


@pytest.fixture
def url(server):
    return f"http://127.0.0.1:{server.server_port}/v1"


@pytest.fixture
def vlm(url):
    return load_vlm(VlmSettings(endpoint={"url": url}))


@pytest.fixture
def picture(tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "frame.png")
    return tmp_path / "frame.png"


def numbered(picture, count):
    return [Request("", (picture,), str(number), 9) for number in range(count)]


def test_a_run_fails_keeps_the_good_answers_and_asks_again_for_the_rest(
    server, url, sample_folder, tiny, tmp_path
):
    params = f"{tiny},captioning.variants=[vlm_only],captioning.vlm.endpoint.url={url}"
    pipelines = ["--pipeline", "preprocessing", "--pipeline", "detection", "--pipeline", "captioning"]
    command = ["run", sample_folder, "--library", tmp_path, "--params", params, *pipelines]
    server.script = ["thinking", "refusal"]
    result = drivecap(*command)
    assert result.exit_code == 1
    assert CAUSES["thinking"] in result.stderr and CAUSES["refusal"] in result.stderr
    assert "Traceback" not in result.output
    first_run = [json.dumps(body) for _, body in server.seen]
    assert len(first_run) > 2

    server.seen.clear()
    assert drivecap(*command).exit_code == 0
    assert sorted(json.dumps(body) for _, body in server.seen) == sorted(first_run[:2])
    assert len(read(tmp_path, "captions")) == len(read(tmp_path, "clips"))


@pytest.mark.parametrize("kind", CAUSES)
def test_each_cause_is_named_however_the_model_is_asked(kind, server, vlm, picture):
    server.rule = lambda _: kind
    (request,) = numbered(picture, 1)
    with pytest.raises(InputError, match=CAUSES[kind]) as error:
        list(vlm.answers([request]))
    assert str(picture) in error.value.message
    with pytest.raises(InputError, match=CAUSES[kind]):
        list(vlm.stream(request))
    with pytest.raises(InputError, match=CAUSES[kind]):
        vlm.option_scores(picture, [Choice("Which?", ("x", "y"))])


def test_a_first_token_that_is_a_space_still_tells_the_option(server, vlm, picture):
    server.script = ["space"]
    assert vlm.option_scores(picture, [Choice("Which?", ("x", "y"))])[0].tolist() == [-3, -2]


@pytest.mark.parametrize("kind", ["refusal", "filter error"])
def test_refused_requests_at_the_front_do_not_hold_up_the_others(kind, server, vlm, picture):
    server.rule = lambda body: kind if int(body["messages"][0]["content"][-1]["text"]) < 30 else 200
    answers = []
    with pytest.raises(InputError, match="no answer to 30 of 70 requests"):
        answers.extend(int(answer.text) for _, answer in vlm.answers(numbered(picture, 70)))
    assert sorted(answers) == list(range(30, 70))


def test_an_endpoint_that_never_answers_is_not_sent_every_request(server, vlm, picture):
    server.rule = lambda _: "thinking"
    with pytest.raises(InputError, match="more were not asked for"):
        list(vlm.answers(numbered(picture, 500)))
    assert 20 <= len(server.seen) < 100


def test_ask_says_why_there_is_no_answer(server, url, sample_folder):
    server.script = ["thinking"]
    log = next((sample_folder / "val").glob("[!.]*"))
    result = drivecap(
        "ask", log, "What is the weather like?", "--params", f"models.vlms.smolvlm2.endpoint.url={url}"
    )
    assert result.exit_code == 1 and CAUSES["thinking"] in result.stderr


def test_the_apps_chat_says_why_there_is_no_answer(server, url, picture):
    async def lines():
        settings = VlmSettings(endpoint={"url": url})
        chat = Chat(SecretStr(""))
        said = chat.lines(lambda: Answer(chat.model(settings).stream(*numbered(picture, 1))))
        return [json.loads(line) async for line in said]

    server.script = ["refusal"]
    assert [CAUSES["refusal"] in line["error"] for line in asyncio.run(lines())] == [True]
