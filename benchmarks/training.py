"""The speed of drivecap's training against a plain fp32 open_clip loop that trains the same blocks."""

import time
from collections.abc import Callable
from typing import Any

import click
import pandas as pd
import torch
from open_clip.loss import ClipLoss
from PIL import Image
from torch.nn import functional
from torchvision.transforms import v2

from benchmarks.common import scratch_library, timed
from drivecap.cli.benchmark import show
from drivecap.cli.setup import configured, settings_options
from drivecap.library.features import FrozenEncoder
from drivecap.library.folder import Library
from drivecap.models.device import best_device, dtype_for
from drivecap.models.encoder import Encoder
from drivecap.models.settings import EncoderSettings
from drivecap.rendering.driver_view import DriverView
from drivecap.retrieval.settings import TrainingSettings
from drivecap.retrieval.training import Trainer
from drivecap.scene import FRONT_CAMERA
from drivecap.sources.sample.drives import draw_drive
from drivecap.sources.sample.world import build_world

_BATCH_SIZE = 8


def benchmark_training(
    library: Library, encoder: EncoderSettings, settings: TrainingSettings, steps: int
) -> pd.DataFrame:
    """Time `steps` steps of each loop after one to warm up, with augmentation, on full-size JPEGs."""
    examples = _full_size_examples(library)
    # The plain loop has no hard negatives, so ours encodes the same texts as it does.
    shared = {"batch_size": _BATCH_SIZE, "epochs": steps + 1, "hard_negatives": False}
    blocks, cached = (settings.model_copy(update=shared | {"mode": mode}) for mode in ("blocks", "cached"))
    frozen = FrozenEncoder(encoder, library)
    loops = {
        "plain open_clip, fp32": lambda: _plain_loop(examples, library, encoder, blocks),
        f"blocks, {'bf16' if dtype_for(encoder.precision, True) == torch.bfloat16 else 'fp32'}": lambda: (
            _our_loop(examples, frozen, blocks)
        ),
        "cached": lambda: _our_loop(examples, frozen, cached),
    }
    results = pd.DataFrame({"loop": name, **_timed(*make(), steps)} for name, make in loops.items())
    return results.assign(speedup=results["clips_per_s"] / results["clips_per_s"][0])


_Loop = tuple[Callable[[], Any], Callable[[Any], float]]  # load a batch; train on it


def _timed(load: Callable[[], Any], train: Callable[[Any], float], steps: int) -> dict[str, float]:
    train(load())
    loading_s, started_s = 0.0, time.perf_counter()
    for _ in range(steps):
        batch, waited_s = timed(load)
        loading_s += waited_s
        train(batch)
    total_s = time.perf_counter() - started_s
    return {"clips_per_s": steps * _BATCH_SIZE / total_s, "share_waiting_for_loader": loading_s / total_s}


def _full_size_examples(library: Library) -> pd.DataFrame:
    rows = []
    for index in range(_BATCH_SIZE):
        drive = draw_drive(0, index)
        scene, look = build_world(drive)
        frames = [f"{drive.name}-{time_s}.jpg" for time_s in (0, 3, 6, 9)]
        for number, name in enumerate(frames):
            picture = DriverView(scene, FRONT_CAMERA, look).draw(3.0 * number, FRONT_CAMERA.height_px)
            # Flat drawings would decode faster than a camera's pictures do.
            grain = Image.effect_noise(picture.size, 40).convert("RGB")
            Image.blend(picture, grain, 0.1).save(library.root / name, quality=90)
        text = f"A {drive.color} {drive.body} drives ahead, {drive.gap_m:.0f} m away."
        rows.append(
            {"log_id": drive.name, "start_s": 0, "end_s": 10, "frames": frames, "text": text, "kinds": []}
        )
    return pd.DataFrame(rows)


def _our_loop(examples: pd.DataFrame, frozen: FrozenEncoder, settings: TrainingSettings) -> _Loop:
    trainer = Trainer(examples, frozen, settings)
    batches = trainer.loader()
    return lambda: next(batches), lambda batch: trainer.step(batch, 0)


def _plain_loop(
    examples: pd.DataFrame, library: Library, model: EncoderSettings, settings: TrainingSettings
) -> _Loop:
    device, encoder, changes = best_device(), Encoder(model.model), settings.augmentation
    encoder.freeze(settings.frozen_image_blocks, settings.frozen_text_blocks)
    clip, loss_of = encoder.clip.to(device).train(), ClipLoss()
    optimizer = torch.optim.AdamW([p for p in clip.parameters() if p.requires_grad], settings.learning_rate)
    transform = v2.Compose(
        [
            v2.RandomResizedCrop(encoder.image_size, (changes.smallest_crop**2, 1)),
            v2.RandomHorizontalFlip(changes.flip_probability),
            v2.RandomRotation(changes.rotation_deg),
            v2.ColorJitter(changes.brightness, changes.contrast, changes.saturation),
            v2.PILToTensor(),
        ]
    )

    def load() -> torch.Tensor:
        clips = [
            transform([Image.open(library.root / name).convert("RGB") for name in own])
            for own in examples["frames"]
        ]
        return (torch.stack([frame for frames in clips for frame in frames]) - encoder.mean) / encoder.std

    def train(images: torch.Tensor) -> float:
        frames = clip.encode_image(images.to(device), normalize=True).unflatten(0, (len(examples), -1))
        texts = clip.encode_text(encoder.tokenize(list(examples["text"])).to(device), normalize=True)
        loss = loss_of(functional.normalize(frames.mean(dim=1), dim=-1), texts, 1 / settings.temperature)
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(clip.parameters(), settings.max_gradient_norm)
        optimizer.step()
        return loss.item()

    return load, train


@click.command()
@click.option(
    "--steps", type=click.IntRange(1), default=3, show_default=True, help="Timed steps of each loop."
)
@settings_options
def main(steps: int, **options: Any) -> None:
    """Time training against a plain fp32 open_clip loop, on full-size synthetic JPEGs."""
    parameters = configured(**options).parameters

    with scratch_library() as library:
        show(benchmark_training(library, parameters.encoder, parameters.finetuning, steps))
