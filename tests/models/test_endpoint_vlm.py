import traceback

import pytest
from PIL import Image
from pydantic import SecretStr

from drivecap.errors import InputError
from drivecap.models.settings import VlmSettings
from drivecap.models.vlm import Choice, Request, load_vlm
from drivecap.searching.settings import AskSettings
from tests.endpoint import KEY
from tests.running import drivecap
from tests.videos import write_road


@pytest.fixture
def ask(server, tmp_path):
    picture = tmp_path / "frame.jpg"
    Image.new("RGB", (8, 8)).save(picture)

    def run(count=1, key=KEY, **endpoint):
        settings = VlmSettings(
            model="served", endpoint={"url": f"http://127.0.0.1:{server.server_port}/v1", **endpoint}
        )
        requests = [Request("Look.", (picture,), f"question {number}", 9) for number in range(count)]
        return load_vlm(settings, SecretStr(key)).answers(requests)

    return run


def test_answers_belong_to_their_requests_and_concurrency_is_bounded(ask, server):
    answers = list(ask(8, concurrency=3))
    assert len(answers) == 8
    assert all(answer.text == request.question for request, answer in answers)
    assert server.most_busy <= 3
    authorization, body = server.seen[0]
    assert authorization == f"Bearer {KEY}"
    assert body["messages"][0]["content"][1]["image_url"]["url"].startswith("data:image/jpeg;base64,")


def test_overload_errors_and_timeouts_are_retried(ask, server):
    server.script = ["hang", 429, 503]
    assert len(list(ask(timeout_s=0.5))) == 1
    assert len(server.seen) >= 4


@pytest.mark.parametrize(
    ("script", "cause"), [([401], "401"), ([500] * 3, "500"), (["nonsense"], "not a chat")]
)
def test_a_failure_is_one_sentence_without_the_key_and_earlier_answers_are_kept(ask, server, script, cause):
    server.script = [200, *script]
    answers = ask(2, concurrency=1, retries=2)
    assert next(answers)[1].text == "question 0"
    with pytest.raises(InputError, match=cause) as error:
        next(answers)
    assert KEY not in "".join(traceback.format_exception(error.value))


def test_the_users_openai_key_is_not_sent(ask, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-another-service")
    list(ask(key=""))
    assert server.seen[0][0] == "Bearer none"


def test_a_conversation_streams_from_the_endpoint(server, tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "frame.png")
    vlm = load_vlm(VlmSettings(endpoint={"url": f"http://127.0.0.1:{server.server_port}/v1"}))
    request = Request(
        "", (tmp_path / "frame.png",), "Why?", 9, labels=("At 1 s:",), earlier=(("What?", "A bus."),)
    )
    assert list(vlm.stream(request)) == ["userassistantuser"]  # It might have ended in a closing tag.
    assert list(vlm.stream(request)) == ["user", "assistant", "user"]
    first_turn = server.seen[0][1]["messages"][0]["content"]
    assert [part.get("text", "picture") for part in first_turn] == ["At 1 s:", "picture", "What?"]


def test_only_a_stream_with_neither_a_finish_reason_nor_an_end_marker_broke_off(server):
    vlm = load_vlm(VlmSettings(endpoint={"url": f"http://127.0.0.1:{server.server_port}/v1"}))
    server.answer = "A bus."
    for server.ends_with in (("finish_reason",), ("[DONE]",)):
        assert "".join(vlm.stream(Request("", (), "What?", 9))) == "A bus."
    server.ends_with = ()
    with pytest.raises(InputError, match="broke off its answer"):
        list(vlm.stream(Request("", (), "What?", 9)))


def test_an_answer_that_the_token_limit_cut_says_so(server, tmp_path):
    video, server.answer = write_road(tmp_path / "a.mp4", 2), "It is gray. The sky is"
    params = f"models.vlms.smolvlm2.endpoint.url=http://127.0.0.1:{server.server_port}/v1"
    said = {}
    for server.finish_reason in ("stop", "length"):
        said[server.finish_reason] = drivecap(
            "ask", video, "What is the weather like?", "--params", params
        ).stdout
    assert said["length"] == f"{said['stop'].rstrip()} … (Cut short: the model reached its token limit.)\n"


def test_the_likeliest_valid_option_is_chosen(server, tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "frame.png")
    vlm = load_vlm(VlmSettings(endpoint={"url": f"http://127.0.0.1:{server.server_port}/v1"}))
    choices = [Choice("Which?", ("x", "y")), Choice("Which?", ("w", "y", "z"))]
    scores = vlm.option_scores(tmp_path / "frame.png", choices)
    assert [each.tolist() for each in scores] == [[-3, -2], [-4, -2, -1]]


def test_the_users_organization_and_project_are_not_sent(ask, server, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "private-organization")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "private-project")
    list(ask())
    assert "private" not in str(server.headers)


def test_a_reasoning_model_is_asked_without_the_parameters_that_it_refuses(ask, server):
    server.rule = lambda body: next((name for name in ("max_tokens", "temperature") if name in body), 200)
    assert len(list(ask(3, concurrency=1))) == 3
    assert len(server.seen) == 5
    assert server.seen[-1][1]["max_completion_tokens"] == 9


def test_an_endpoint_is_shown_four_frames_unless_a_number_is_stated():
    remote = VlmSettings(endpoint={"url": "http://127.0.0.1:1/v1"})
    counts = [
        AskSettings(frames=stated).for_model(vlm).frame_count
        for stated in (None, 6)
        for vlm in (VlmSettings(), remote)
    ]
    assert counts == [6, 4, 6, 6]


def test_a_server_that_counts_no_tokens_for_pictures_is_tried_once_without_them(ask, server):
    server.prompt_tokens, server.script = 12, [200, "null"]
    assert len(list(ask(3, concurrency=1))) == 3
    assert [len(body["messages"][0]["content"]) for _, body in server.seen] == [3, 2, 3, 3]


def test_a_server_whose_reply_is_the_same_without_pictures_is_refused(ask, server):
    server.prompt_tokens = 12
    with pytest.raises(InputError, match="ignores pictures"):
        next(ask(3))


def test_a_stream_is_asked_for_again_without_the_options_that_a_server_refuses(server):
    server.script = ["stream_options"]
    settings = VlmSettings(model="served", endpoint={"url": f"http://127.0.0.1:{server.server_port}/v1"})
    assert "".join(load_vlm(settings).stream(Request("", (), "Hello", 9))) == "user"
    assert ["stream_options" in body for _, body in server.seen] == [True, False]
