"""The VLM endpoint and `search.reader` against `transformers serve`, with real weights."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import requests
from huggingface_hub import snapshot_download
from PIL import Image
from transformers import AutoTokenizer

from drivecap.errors import InputError
from drivecap.maneuvers.language.reader.lexicon import Vocabulary
from drivecap.models.settings import VlmSettings
from drivecap.models.vlm import Choice, NoProbabilitiesError, Request, load_vlm
from drivecap.searching.parser import llm
from drivecap.searching.parser.parse import parse_text

pytestmark = [pytest.mark.download, pytest.mark.slow]

QUESTION = "What color is the picture?"


def downloaded(name):
    return snapshot_download(name, allow_patterns=["*.json", "*.txt", "*.jinja", "model.safetensors"])


@pytest.fixture(scope="module")
def text_model():
    return downloaded("HuggingFaceTB/SmolLM2-135M-Instruct")


@pytest.fixture(scope="module")
def picture_model(tmp_path_factory):
    """SmolVLM, set to read a picture as one tile and not as 13, which would take a minute."""
    folder = tmp_path_factory.mktemp("smolvlm")
    for path in Path(downloaded("HuggingFaceTB/SmolVLM-256M-Instruct")).iterdir():
        if path.name == "preprocessor_config.json":
            whole = json.loads(path.read_text()) | {"do_image_splitting": False}
            (folder / path.name).write_text(json.dumps(whole))
        else:
            (folder / path.name).symlink_to(path)
    return str(folder)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Gives the settings for a model on a running server."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", "--host", "127.0.0.1"]
    command += ["--port", str(port), "--device", "cpu", "--dtype", "float32"]
    log = tmp_path_factory.mktemp("server") / "log"
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file, env=offline) as process:
        try:
            deadline = time.monotonic() + 180
            while not is_up(f"http://127.0.0.1:{port}/health"):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            endpoint = {"url": f"http://127.0.0.1:{port}/v1", "retries": 0}
            yield lambda model: VlmSettings(model=model, endpoint=endpoint)
        finally:
            process.kill()


def is_up(url):
    try:
        return requests.get(url, timeout=30).ok
    except requests.ConnectionError:
        return False


@pytest.fixture
def red(tmp_path):
    Image.new("RGB", (320, 240), "red").save(path := tmp_path / "red.jpg")
    return path


def test_a_vlm_sees_the_picture(served, picture_model, red):
    ((_, answer),) = load_vlm(served(picture_model)).answers([Request("", (red,), QUESTION, 12)])
    assert "red" in answer.text.lower() and answer.finished


def test_a_model_that_is_not_shown_the_pictures_gives_no_answers(served, text_model, red):
    request = Request("", (red,), QUESTION, 3)
    with pytest.raises(InputError, match="ignores pictures"):
        next(load_vlm(served(text_model)).answers([request]))
    with pytest.raises(InputError, match="ignores pictures"):
        next(load_vlm(served(text_model)).stream(request))


def test_a_cut_answer_and_missing_probabilities_are_noticed(served, text_model, red):
    model = load_vlm(served(text_model))
    ((_, answer),) = model.answers([Request("", (), "Tell a story.", 3)])
    assert answer.text and not answer.finished
    with pytest.raises(NoProbabilitiesError):
        model.option_scores(red, [Choice("Is it red?", ("yes", "no"))])


def test_a_weak_readers_form_is_not_used(served, text_model, caplog, monkeypatch):
    monkeypatch.setattr(llm, "_MOST_TOKENS", 130)  # It may repeat itself for minutes.
    text = "ein Lastwagen schert von rechts ein"
    assert llm.reader(served(text_model), None)(text, Vocabulary()) == parse_text(text)
    assert "is not used" in caplog.text and "endpoint" not in caplog.text


def test_the_readers_request_and_answer_fit_a_small_context(text_model):
    request = llm._request("a cut-in", Vocabulary())
    words = "\n".join(part["text"] for turn in request.messages(None) for part in turn["content"])
    assert len(AutoTokenizer.from_pretrained(text_model).encode(words)) + request.max_tokens < 4000
