"""Every kind of model on an NVIDIA GPU, against the CPU's fp32 with the same weights and inputs."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import save_file

from drivecap.explanation.model import ExplanationModel
from drivecap.explanation.parts import FrozenModels
from drivecap.explanation.settings import ExplanationSettings
from drivecap.explanation.training import ExplanationTrainer, predictions
from drivecap.geolocalization.candidates import TileCandidates
from drivecap.geolocalization.reranker import Reranker, RerankerTrainer, Vectors
from drivecap.geolocalization.settings import RerankerSettings
from drivecap.library.features import FrozenEncoder
from drivecap.library.opening import open_or_start
from drivecap.models.image_text import load_encoder
from drivecap.models.objects import load_detector
from drivecap.models.settings import DetectorSettings, EncoderSettings, SearchEncoderSettings, VlmSettings
from drivecap.models.timm_encoder import TimmEncoder
from drivecap.models.vlm import Choice, Request, load_vlm
from drivecap.retrieval.embedding import FineTuned, TunedTexts
from drivecap.retrieval.settings import TrainingSettings
from drivecap.retrieval.training import Trainer
from tests import tiny_models
from tests.devices import on
from tests.models.test_encoders import FAMILIES
from tests.retrieval.toy_examples import TEXTS, toy_examples

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU"),
]

PRECISIONS = ("fp32", "bf16", "fp16")
BLOCKS = {"mode": "blocks", "frozen_image_blocks": 1, "frozen_text_blocks": 1, "gradient_checkpointing": True}
PICTURES = [Image.fromarray(each) for each in np.random.default_rng(0).integers(0, 255, (3, 64, 96, 3), "u1")]


def assert_like_the_cpu(compute, precisions=PRECISIONS):
    """`compute` takes a precision, and returns rows."""
    with on("cpu"):
        expected = torch.as_tensor(compute("fp32"))
    for precision in precisions:
        with on("cuda"):
            rows = torch.as_tensor(compute(precision))
        error = (rows - expected).norm(dim=-1) / expected.norm(dim=-1)
        assert error.max() < (0.15 if precision == "bf16" else 0.02), precision


@pytest.mark.parametrize(("loader", "family"), FAMILIES)
def test_encoders(loader, family, tmp_path):
    save = tiny_models.save_encoder if loader == "open_clip" else tiny_models.save_transformers_encoder
    model = save(tmp_path / "model", family)

    def vectors(precision):
        encoder = load_encoder(SearchEncoderSettings(model=model, loader=loader, precision=precision))
        return np.concatenate([encoder.pictures(PICTURES), encoder.texts(TEXTS)])

    assert_like_the_cpu(vectors)


def test_a_timm_encoder(tmp_path):
    save_file(timm.create_model("test_convnext", num_classes=0).state_dict(), path := tmp_path / "weights")
    assert_like_the_cpu(lambda _: TimmEncoder("test_convnext", path).pictures(PICTURES, (64, 96)), ["fp32"])


@pytest.mark.parametrize("family", ["detr", "conditional_detr", "yolos"])
def test_detectors(family, tmp_path):
    settings = DetectorSettings(model=tiny_models.save_detector(tmp_path, family), pixels=8192)

    def found(_):
        objects = load_detector(settings, int8=False).objects(np.asarray(PICTURES[0]), 0.5)
        return np.array(sorted(np.column_stack(objects).tolist()))

    assert_like_the_cpu(found, ["fp32"])


@pytest.mark.parametrize("family", ["smolvlm", "qwen3_vl", "qwen3_vl_moe", "llava_onevision", "internvl"])
def test_vlms(family, tmp_path, monkeypatch):
    model, paths = tiny_models.save_vlm(tmp_path / "model", family), [tmp_path / f"{n}.png" for n in range(3)]
    for picture, path in zip(PICTURES, paths, strict=True):
        picture.save(path)
    requests = [Request("Look.", (paths[0], paths[n % 3]), "Why?" * n, 4 + n) for n in range(1, 5)]
    choices = [Choice(f"Is it {'very ' * n}wide?", tuple("abcdefgh")) for n in range(3)]
    answers = []

    def scores(precision):
        vlm = load_vlm(VlmSettings(model=model, precision=precision))
        answers.append((dict(vlm.answers(requests)), "".join(vlm.stream(requests[0]))))
        return np.concatenate(vlm.option_scores(paths[1], choices))

    assert_like_the_cpu(scores)
    # A GPU that holds only some of the weights.
    size = (Path(model) / "model.safetensors").stat().st_size
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (size, 2**32))
    with on("cuda"):
        assert {0, "cpu"} <= set(
            load_vlm(VlmSettings(model=model, precision="fp32")).model.hf_device_map.values()
        )
        scores("fp32")
    assert answers[0] == answers[1] == answers[-1]


@pytest.mark.parametrize("settings", [{}, BLOCKS], ids=["cached", "blocks"])
def test_gradients(settings, tiny_encoder, tmp_path_factory):
    def gradients(precision):
        library = open_or_start(tmp_path_factory.mktemp("library"))
        frozen = FrozenEncoder(EncoderSettings(model=tiny_encoder, precision=precision), library)
        trainer = Trainer(toy_examples(library), frozen, TrainingSettings(**settings))
        trainer.step(trainer.batches[0], 0)
        return torch.cat([p.grad.flatten().cpu() for p in trainer.model.parameters() if p.grad is not None])

    assert_like_the_cpu(gradients, ["fp32", "bf16"])


@pytest.mark.parametrize("settings", [{}, BLOCKS], ids=["cached", "blocks"])
@pytest.mark.parametrize("devices", [("cuda", "cpu"), ("cpu", "cuda"), ("cuda", "cuda")], ids="-".join)
def test_a_run_resumes_on_another_device_and_its_weights_open_on_both(
    devices, settings, tiny_encoder, library
):
    examples = toy_examples(library)
    frozen = EncoderSettings(model=tiny_encoder, precision="fp32")
    settings = TrainingSettings(**settings, epochs=4, batch_size=4, save_every_s=0, loader_workers=2)

    def losses(device, folder, after_epoch=lambda *_: {}):
        with on(device):
            trainer = Trainer(examples, FrozenEncoder(frozen, library), settings)
            return [each["loss"] for each in trainer.fit(library.root / folder / "weights", "", after_epoch)]

    with pytest.raises(ZeroDivisionError):
        losses(devices[0], "resumed", lambda epoch, _: {"stops": 1 / (2 - epoch)})
    assert losses(devices[1], "resumed") == pytest.approx(losses("cpu", "whole"), rel=0.02)

    def vectors(_):
        model = FineTuned.load(path := library.root / "resumed" / "weights", library, examples.iloc[0])
        return np.concatenate([model.clips(examples), model.texts(TEXTS), TunedTexts(path).texts(TEXTS)])

    assert_like_the_cpu(vectors, ["fp32"])


@pytest.mark.parametrize("settings", [{}, BLOCKS], ids=["cached", "blocks"])
def test_training_in_the_fp16_that_accelerate_is_set_to(settings, tiny_encoder, library, monkeypatch):
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "fp16")
    with on("cuda"):
        frozen = FrozenEncoder(EncoderSettings(model=tiny_encoder), library)
        trainer = Trainer(toy_examples(library), frozen, TrainingSettings(**settings, epochs=60))
        losses = [each["loss"] for each in trainer.fit(library.root / "weights", "")]
    assert trainer.accelerator.scaler and sum(losses[-10:]) < 0.8 * sum(losses[:10])


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize("family", ["t5", "gpt2", "blip2"])
def test_an_explanation_model_learns_and_says_the_same_on_a_cpu(
    family, precision, tiny_encoder, library, tmp_path
):
    model = {
        "blip2" if family == "blip2" else "language_model": tiny_models.save_language_model(
            tmp_path / family, family
        )
    }
    settings = ExplanationSettings(**model, image_encoder=tiny_encoder, precision=precision, epochs=30)
    frames = toy_examples(library)["frames"].str[0]
    moments = pd.DataFrame({"camera": frames, "trajectory": frames, "action": "stop", "justification": "red"})
    path = library.root / "explainer" / "weights"
    with on("cuda"):
        history = ExplanationTrainer(moments, "cross_attention", FrozenModels(settings, library)).fit(
            path, ""
        )
    assert history[-1]["loss"] < 0.97 * history[0]["loss"]
    said = []
    for device, own in (("cpu", "fp32"), ("cuda", "fp32"), ("cuda", precision)):
        with on(device):
            parts = FrozenModels(settings.model_copy(update={"precision": own}), library)
            said.append(predictions(ExplanationModel.load(path, parts), parts.frozen, moments))
    assert said[0] == said[1] and len(said[2]) == len(moments)


def test_the_reranker_learns_and_opens_on_a_cpu(library):
    texts = np.random.default_rng(0).standard_normal((32, 8))
    vectors, queries = Vectors(0 * texts, texts, 0 * texts, texts), np.arange(32)
    tiles, cosines = (queries[:, None] + np.arange(4)) % 32, np.zeros((32, 4), np.float32)
    candidates = TileCandidates(queries, tiles, cosines, tiles == queries[:, None], tiles < 0, queries)
    with on("cuda"):
        RerankerTrainer(candidates, vectors, RerankerSettings(), library).fit(
            path := library.root / "weights", ""
        )
    assert not Reranker.load(path).scores(cosines, vectors, queries, tiles).argmax(axis=1).any()
