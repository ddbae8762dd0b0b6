import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from accelerate import Accelerator
from safetensors.torch import load_file

from drivecap.library.features import FrozenEncoder, Picture
from drivecap.models.device import best_device
from drivecap.models.pixels import read_pixels
from drivecap.models.settings import EncoderSettings
from drivecap.models.training.checkpoints import trained_parameters
from drivecap.models.training.loop import rate_share
from drivecap.retrieval.augmentation import augmented
from drivecap.retrieval.batches import Batches, related_pairs, sampling_weights
from drivecap.retrieval.embedding import FineTuned, ZeroShot
from drivecap.retrieval.loss import contrastive_loss
from drivecap.retrieval.settings import AugmentationSettings, TrainingSettings
from drivecap.retrieval.training import Trainer
from tests.devices import on
from tests.retrieval.gradients_script import save_gradients
from tests.retrieval.toy_examples import TEXTS, toy_examples
from tests.tiny_models import save_encoder

BLOCKS = {"mode": "blocks", "frozen_image_blocks": 2, "frozen_text_blocks": 1}


@pytest.fixture
def frozen(tiny_encoder, library):
    return FrozenEncoder(EncoderSettings(model=tiny_encoder, precision="fp32"), library)


@pytest.fixture
def examples(library):
    return toy_examples(library)


def fit(examples, frozen, folder, after_epoch=lambda *_: {}, **settings):
    path = frozen.library.root / folder / "weights.safetensors"
    return path, Trainer(examples, frozen, TrainingSettings(**settings)).fit(path, "test", after_epoch)


@pytest.mark.parametrize("settings", [{}, BLOCKS])
def test_an_untrained_model_equals_mean_pooling(examples, frozen, settings):
    model, plain = FineTuned(Trainer(examples, frozen, TrainingSettings(**settings)).model), ZeroShot(frozen)
    assert np.allclose(model.clips(examples), plain.clips(examples), atol=1e-5)
    assert np.allclose(model.texts(TEXTS), plain.texts(TEXTS), atol=1e-5)


def test_stored_features_are_those_of_each_picture_or_of_its_mirror_image(examples, frozen, library):
    pictures = [Picture(frames[0], number % 3 == 0) for number, frames in enumerate(examples["frames"])]
    for picture, stored in zip(pictures, frozen.pictures(pictures).embedding, strict=True):
        pixels = read_pixels(library.root / picture.path, frozen.encoder.image_size)[None].to(best_device())
        alone = frozen.encoder.encode_frames(pixels.flip(-1) if picture.mirrored else pixels).embedding
        assert stored.tolist() == pytest.approx(alone[0].tolist(), abs=1e-3)


def test_the_temporal_head_learns_order_and_mean_pooling_cannot(examples, frozen, library):
    unseen = toy_examples(library, 16)[8:]

    def accuracy(pooling):
        path, _ = fit(
            examples, frozen, pooling, pooling=pooling, epochs=80, batch_size=8, head_learning_rate=3e-3
        )
        model = FineTuned.load(path, library, next(examples.itertuples()))
        return ((model.clips(unseen) @ model.texts(TEXTS).T).argmax(axis=1) == np.arange(8) % 4).mean()

    assert accuracy("temporal") == 1
    assert accuracy("mean") <= 0.75


@pytest.mark.parametrize("family", ["clip", "siglip", "pe_core"])
def test_the_embeddings_and_first_blocks_stay_frozen_and_the_rest_trains(family, examples, library, tmp_path):
    frozen = FrozenEncoder(
        EncoderSettings(model=save_encoder(tmp_path / family, family), precision="bf16"), library
    )
    trainer = Trainer(
        examples, frozen, TrainingSettings(**BLOCKS, pooling="mean", gradient_checkpointing=True)
    )
    clip = trainer.model.encoder.clip
    before = {name: parameter.clone() for name, parameter in clip.named_parameters()}
    trainer.step(trainer.batches[0], 0)
    changed = {
        name for name, parameter in clip.named_parameters() if not torch.equal(parameter, before[name])
    }

    def blocks(visual):
        return {
            name.split("blocks.")[1][0]
            for name in changed
            if "blocks." in name and ("visual" in name) == visual
        }

    assert (blocks(visual=True), blocks(visual=False)) == ({"2"}, {"1", "2"})
    assert not [name for name in changed if "embed" in name or "conv1" in name or "token" in name]
    assert all(parameter.grad is not None for parameter in trained_parameters(trainer.model).values())


@pytest.mark.parametrize("settings", [{}, BLOCKS])
def test_an_interrupted_run_resumes_to_the_same_weights(examples, frozen, settings, monkeypatch):
    settings = settings | {"epochs": 3, "batch_size": 4, "save_every_s": 0}
    whole, history = fit(examples, frozen, "whole", **settings)
    real_step, taken = Trainer.step, []

    def step(self, batch, number):
        taken.append(number)
        if taken == [0, 1, 2, 3]:
            raise KeyboardInterrupt
        return real_step(self, batch, number)

    monkeypatch.setattr(Trainer, "step", step)
    with pytest.raises(KeyboardInterrupt):
        fit(examples, frozen, "resumed", **settings)
    resumed, resumed_history = fit(examples, frozen, "resumed", **settings)
    assert taken == [0, 1, 2, 3, 3, 4, 5]
    assert resumed_history == history
    torch.testing.assert_close(load_file(resumed), load_file(whole), rtol=0, atol=0)


def test_two_processes_match_one_with_the_joint_batch(examples, tiny_encoder, library, tmp_path):
    examples.to_parquet(library.root / "examples.parquet")
    with on("cpu"):
        save_gradients(library.root, tiny_encoder, 8, tmp_path / "one")
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    loopback = ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    script = Path(__file__).with_name("gradients_script.py")
    subprocess.run(
        [*launcher, *loopback, script, library.root, tiny_encoder, "4", tmp_path / "two"],
        check=True,
        timeout=300,
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},  # Two processes cannot share a GPU.
    )
    one = load_file(tmp_path / "one")
    assert all(gradient.any() for gradient in one.values())
    torch.testing.assert_close(load_file(tmp_path / "two"), one, rtol=1e-3, atol=1e-4)


def test_the_loss_by_hand():
    clips = torch.tensor([[1.0, 0], [0, 1]])
    texts = torch.tensor([[[1.0, 0], [0.5, 0]], [[0, 1], [0, 9]]])
    real, apart = torch.tensor([[True], [False]]), torch.eye(2, dtype=torch.bool)
    plain, with_negative = math.log(1 + math.exp(-1)), math.log(1 + math.exp(-1) + math.exp(-0.5))
    assert contrastive_loss(clips, texts, real, apart, 1.0) == pytest.approx((3 * plain + with_negative) / 4)
    assert contrastive_loss(clips, texts, real & False, apart | True, 1.0) == 0


def test_overlapping_windows_and_identical_captions_are_related():
    rows = pd.DataFrame({"log_id": list("aaab"), "start_s": [0, 5, 15, 0], "end_s": [10, 15, 25, 10]})
    assert related_pairs(rows, list("wxyw")).astype(int).tolist() == [
        [1, 1, 0, 1],
        [1, 1, 0, 0],
        [0, 0, 1, 0],
        [1, 0, 0, 1],
    ]


def test_a_clip_that_is_played_backward_gets_the_opposite_caption(examples):
    def frames(row, _flip, _rng):
        return torch.tensor([int(row.log_id), row.frames[0] != examples["frames"][int(row.log_id)][0]])

    batch = Batches(examples, frames, TrainingSettings(augmentation={"flip_probability": 0}))[0]
    assert 0 < batch.clips[:, 1].sum() < 8
    assert batch.texts[::3] == [
        TEXTS[number % 4 ^ is_backward] for number, is_backward in batch.clips.tolist()
    ]


def test_a_flip_mirrors_the_frames_and_the_caption_together(examples):
    settings = TrainingSettings(augmentation={"reverse_probability": 0})
    batch = Batches(examples, lambda row, flip, rng: torch.tensor([int(row.log_id), flip]), settings)[0]
    assert sorted(batch.clips[:, 0].tolist()) == list(range(8))
    assert 0 < batch.clips[:, 1].sum() < 8
    assert batch.texts[::3] == [TEXTS[(number + 2 * flip) % 4] for number, flip in batch.clips.tolist()]


def test_rare_events_are_drawn_more_often(examples):
    kinds = pd.Series([["cut_in"], *[[]] * 7])
    assert sampling_weights(kinds, 1.0) == pytest.approx([1 / 2] + [1 / 14] * 7)
    batches = Batches(
        examples.assign(kinds=kinds),
        lambda row, *_: torch.tensor(int(row.log_id)),
        TrainingSettings(rare_event_power=1),
    )
    assert (batches[0].clips == 0).sum() == 4


def test_a_clips_frames_are_augmented_alike():
    frames = torch.randint(0, 255, (1, 3, 32, 32), dtype=torch.uint8).repeat(4, 1, 1, 1)
    result = augmented(frames, AugmentationSettings(saturation=0.3), np.random.default_rng(0))
    assert (result == result[0]).all()
    assert not torch.equal(result, frames)


def test_the_learning_rate_warms_up_and_decays():
    assert [rate_share(step, 10, 0.2) for step in (0, 1, 2, 6)] == pytest.approx([0.5, 1, 1, 0.5])


def test_training_survives_the_loss_scaling_of_fp16(examples, frozen, monkeypatch):
    def weights(folder):
        return load_file(fit(examples, frozen, folder, epochs=3, batch_size=4)[0])

    def as_on_a_gpu(**options):
        accelerator = Accelerator(**options)
        accelerator.scaler = torch.amp.GradScaler("cpu")
        accelerator.unscale_gradients = lambda: accelerator.scaler.unscale_(
            accelerator._optimizers[0].optimizer
        )
        return accelerator

    plain = weights("plain")
    monkeypatch.setattr("drivecap.models.training.loop.Accelerator", as_on_a_gpu)
    torch.testing.assert_close(weights("scaled"), plain, atol=1e-4, rtol=1e-3)


def test_other_processes_wait_for_days_while_the_first_embeds(examples, frozen):
    assert Trainer(examples, frozen, TrainingSettings()).accelerator.init_handler.timeout.days >= 1
