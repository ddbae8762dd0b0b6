"""Save the loss and gradients of a second training step. Usage: LIBRARY ENCODER BATCH_SIZE OUT"""

import sys
from pathlib import Path

import pandas as pd
import torch
from safetensors.torch import save_file

from drivecap.library.features import FrozenEncoder
from drivecap.library.folder import Library
from drivecap.models.settings import EncoderSettings
from drivecap.models.training.checkpoints import trained_parameters
from drivecap.retrieval.settings import TrainingSettings
from drivecap.retrieval.training import Trainer


def save_gradients(library, encoder, batch_size, out):
    settings = TrainingSettings(
        mode="blocks", frozen_image_blocks=1, frozen_text_blocks=1, batch_size=batch_size
    )
    frozen = FrozenEncoder(EncoderSettings(model=encoder, precision="fp32"), Library(library))
    trainer = Trainer(pd.read_parquet(library / "examples.parquet"), frozen, settings)
    # The heads start at zero, which would leave most of their gradients zero too.
    torch.nn.init.normal_(
        trainer.model.motion.output.weight, std=0.1, generator=torch.Generator().manual_seed(0)
    )
    trainer.backward(trainer.batches[0])
    loss = trainer.backward(trainer.batches[1])
    if trainer.accelerator.is_main_process:
        gradients = {
            name: parameter.grad.contiguous() for name, parameter in trained_parameters(trainer.model).items()
        }
        save_file(gradients | {"loss": torch.tensor(loss)}, out)
    trainer.accelerator.end_training()


if __name__ == "__main__":
    save_gradients(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), sys.argv[4])
