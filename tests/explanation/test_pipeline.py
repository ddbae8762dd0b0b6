import json
from typing import get_args

import pandas as pd
import pytest
import torch

from drivecap.explanation import explainer
from drivecap.explanation.fusion import STREAMS_OF, Fusion
from drivecap.explanation.language import TextDecoder, vocabulary_of
from drivecap.explanation.parts import FrozenModels
from drivecap.explanation.scores import score
from drivecap.explanation.settings import ExplanationSettings, Variant
from tests.running import drivecap, read, stored_work
from tests.tiny_models import save_language_model
from tests.videos import write_road

STEADY = "I will drive at a steady speed."


@pytest.fixture
def train(library, tiny_encoder, tmp_path):
    t5 = save_language_model(tmp_path / "t5", "t5")
    models = f"explanation.image_encoder={tiny_encoder},explanation.language_model={t5}"

    def run(source, params):
        options = [
            "--library",
            library.root,
            "--params",
            f"{models},explanation.epochs=1,explanation.stride_s=4,{params}",
        ]
        result = drivecap("run", source, "--pipeline", "explanation", *options)
        assert result.exit_code == 0, result.output
        return read(library.root, "explanation_scores")

    return run


def test_all_variants_are_scored_on_unseen_logs_and_a_wrong_model_is_overruled(
    train, library, sample_folder, monkeypatch
):
    assert list(train(sample_folder, "")["variant"]) == list(get_args(Variant))
    plans, before = read(library.root, "plans"), stored_work(library.root)
    assert set(read(library.root, "explanations")["log_id"]) == set(plans["log_id"]) - set(
        plans.query("split == 'train'")["log_id"]
    )
    train(sample_folder, "")
    assert stored_work(library.root) == before

    def explain(params="explanation.answer_with=cross_attention"):
        arguments = [
            sample_folder / "train" / "synthetic-0-0003",
            "--at",
            2,
            "--json",
            "--library",
            library.root,
        ]
        return json.loads(drivecap("explain", *arguments, *(["--params", params] if params else [])).stdout)

    assert "No trained model" in explain("")["note"]

    truth = explain()
    assert (truth["action"], truth["by"]) == (STEADY, "rules") and "did not fit the plan" in truth["note"]
    for said, by in (
        (("I will turn left.", truth["justification"]), "rules"),
        ((STEADY, "Because a pedestrian is crossing ahead."), "rules"),
        ((STEADY, truth["justification"]), "model"),
    ):
        monkeypatch.setattr(explainer._TrainedModel, "explain", lambda *_, said=said: said)
        assert explain() | {"note": ""} == truth | {"by": by, "note": ""}


def test_blip2_trains_only_its_fusion_and_projection_on_peoples_texts(train, library, tmp_path):
    from safetensors.torch import load_file

    rows = [
        f"{write_road(tmp_path / 'in' / f'{n}.mp4', 4, **{n: (0, 2)}).stem};{s};{s + 2};It stops;as it is red"
        for n in ("red", "green", "blue")
        for s in (0, 2)
    ]
    (tmp_path / "texts.csv").write_text("\n".join(["Video;Start;End;Action;Reason", *rows]))
    blip2 = save_language_model(tmp_path / "blip2", "blip2")
    params = (
        f"explanation.blip2={blip2},explanation.word_loss_weight=0,explanation.variants=[cross_attention]"
    )
    assert list(
        train(tmp_path / "in", f"{params},explanation.texts={tmp_path / 'texts.csv'}")["moments"]
    ) == [2]
    weights = load_file(library.root / read(library.root, "explainers")["path"][0])
    assert {name.split(".")[0] for name in weights} == {"model/fusion", "model/projection"}


@pytest.mark.parametrize("variant", get_args(Variant))
def test_a_variant_sees_its_own_streams_and_no_other(variant):
    fusion = Fusion(variant, 5, 8, 8)
    for parameter in fusion.parameters():
        torch.nn.init.normal_(parameter)
    features = {
        name: torch.randn(2, 5, 8, requires_grad=True)
        for name in ("camera", "trajectory", "overlay", "earlier")
    }
    fusion(features).square().sum().backward()
    assert {name for name, rows in features.items() if rows.grad is not None} == set(STREAMS_OF[variant])


@pytest.mark.parametrize("family", ["t5", "gpt2"])
def test_with_its_whole_vocabulary_the_decoders_loss_is_the_models_own(family, library, tmp_path):
    parts = FrozenModels(
        ExplanationSettings(language_model=save_language_model(tmp_path / family, family), precision="fp32"),
        library,
    )
    model, tokenizer = parts.language_model, parts.tokenizer
    prompt = torch.randn(1, 3, 32, device=model.device)
    decoder = TextDecoder(model, tokenizer, [tokenizer.eos_token_id, *range(256)])
    labels = torch.tensor([[*tokenizer.encode("I stop"), tokenizer.eos_token_id]], device=model.device)
    if family == "t5":
        theirs = model(inputs_embeds=prompt, labels=labels).loss
    else:
        inputs = torch.cat([prompt, model.get_input_embeddings()(labels)], dim=1)
        theirs = model(inputs_embeds=inputs, labels=torch.nn.functional.pad(labels, (3, 0), value=-100)).loss
    assert float(decoder.loss(prompt, decoder.targets(["I stop"]))) == pytest.approx(float(theirs), rel=1e-4)
    assert set(TextDecoder(model, tokenizer, vocabulary_of(tokenizer, ["ab"])).generate(prompt)[0]) <= {
        "a",
        "b",
    }


def test_scores_match_values_worked_out_by_hand():
    said = pd.DataFrame({"said_action": [STEADY, "I will speed up."], "log_id": ["a", "b"]}).assign(
        action=STEADY,
        justification="The lane ahead is clear.",
        said_justification="the lane ahead is clear.",
        along="steady",
        across="",
    )
    figures = score(said)
    assert (figures["action_accuracy"], figures["justification_accuracy"], figures["contradicts_plan"]) == (
        0.5,
        1,
        0.5,
    )
    assert figures["justification_bleu4"] == pytest.approx(1)
    assert figures["action_rouge_l"] == pytest.approx((1 + 2 * 3 / (4 + 7)) / 2)
