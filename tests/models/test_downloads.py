"""Downloads talk to the hub alone, and a look in the cache talks to nobody."""

import json
import os
import shutil
import string
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import transformers
from safetensors.torch import load_file

import drivecap
from tests.models.hub_server import serving
from tests.tiny_models import save_transformers_encoder

# Each loader, with the repository that it loads.
MODELS = ["transformers:team/siglip", "vlm:team/vlm", "sentences:team/bert", "open_clip:team/clip"]
STATES = {
    "nothing cached": MODELS,
    "everything cached": MODELS,
    "no weights cached": ["forget:*.safetensors", *MODELS],
    "no configuration cached": ["forget:*config.json", *MODELS],
    "no tokenizer cached": ["forget:tokenizer*.json", *MODELS],
    "pickled": ["transformers:team/pickled", "transformers:team/pickled", "open_clip:team/pickled-clip"],
    "foreign tower": ["open_clip:team/foreign", "open_clip:team/foreign"],
    "offline": ["forget:model*.safetensors", "go:offline", "transformers:team/siglip"],
}


@pytest.fixture(scope="module")
def hub(tmp_path_factory, tiny_encoder, tiny_vlm):
    folder = tmp_path_factory.mktemp("hub")
    siglip = save_transformers_encoder(folder / "siglip", "siglip")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.ascii_lowercase]
    tokenizer = transformers.BertTokenizer(vocab={word: number for number, word in enumerate(words)})
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    bert = transformers.BertModel(transformers.BertConfig(vocab_size=len(tokenizer), **sizes))
    bert.save_pretrained(folder / "bert", max_shard_size="36KB")
    tokenizer.save_pretrained(folder / "bert")
    shutil.copytree(tiny_vlm, folder / "vlm")
    shutil.copytree(tiny_encoder, folder / "clip")
    for name, original, pickle in (
        ("pickled", siglip, "pytorch_model.bin"),
        ("pickled-clip", tiny_encoder, "open_clip_pytorch_model.bin"),
    ):
        (weights,) = shutil.copytree(original, folder / name).glob("*.safetensors")
        torch.save(load_file(weights), weights.with_name(pickle))
        weights.unlink()
    config_file = shutil.copytree(tiny_encoder, folder / "foreign") / "open_clip_config.json"
    config = json.loads(config_file.read_text())
    config["model_cfg"]["text_cfg"] = {"hf_model_name": "team/bert", "hf_pooler_type": "mean_pooler"}
    config_file.write_text(json.dumps(config))
    yield from serving(folder)


@pytest.fixture(scope="module")
def loads(hub, tmp_path_factory):
    """The script's reports, by the state of the cache."""
    home = tmp_path_factory.mktemp("home")
    # Nothing else is inherited: a proxy's address would let a request slip past the guard.
    env = {
        "PATH": os.environ["PATH"],
        "PYTHONPATH": str(Path(drivecap.__file__).parents[1]),
        "HOME": str(home),
        "HF_HOME": str(home / "huggingface"),
        "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        "HF_HUB_DISABLE_XET": "1",
        "DISABLE_SAFETENSORS_CONVERSION": "0",
    }
    command = [sys.executable, Path(__file__).with_name("hub_script.py"), str(hub.server_port)]
    command += [step for steps in STATES.values() for step in steps]
    output = subprocess.run(
        command, env=env, cwd=home, check=True, stdout=subprocess.PIPE, timeout=300
    ).stdout
    reports = map(json.loads, output.splitlines())
    return {state: [next(reports) for step in steps if "team/" in step] for state, steps in STATES.items()}


@pytest.mark.parametrize("state", STATES)
def test_only_the_hub_is_asked_and_never_by_a_look_in_the_cache(state, loads):
    assert [load for load in loads[state] if load["refused"] or load["local_connections"]] == []


def test_no_conversion_is_looked_for(loads, hub):
    assert [line for line in hub.seen if "discussions" in line or "commits" in line or "POST" in line] == []


@pytest.mark.parametrize("state", [state for state in STATES if state.endswith("cached")])
def test_what_is_missing_is_downloaded_and_nothing_else(state, loads):
    assert [load["error"] for load in loads[state]] == [None] * len(MODELS)
    assert any(load["connections"] for load in loads[state]) == (state != "everything cached")


def test_pickled_weights_are_refused_in_one_sentence_and_not_downloaded(loads, hub):
    for load in loads["pickled"]:
        assert "has no safetensors weights" in load["error"] and load["error"].count(". ") == 0
    assert not [line for line in hub.seen if ".bin" in line]


def test_weights_that_are_out_of_reach_are_not_said_to_be_pickled(loads):
    assert "could not be downloaded" in loads["offline"][0]["error"]


def test_a_text_tower_from_another_repository_is_refused_without_asking_for_it(loads):
    assert all("two transformer towers" in load["error"] for load in loads["foreign tower"])
    assert loads["foreign tower"][1]["connections"] == 0
