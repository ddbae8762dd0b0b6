"""Running commands as a user does."""

import json

import pandas as pd
from click.testing import CliRunner

from drivecap.cli import main


def tiny_params(encoder, vlm):
    return ",".join(
        [
            f"encoder.model={encoder}",
            f"captioning.appearance_encoder.model={encoder}",
            f"captioning.vlm.model={vlm}",
            "index.encoder=siglip",
            "geolocalization.encoder=siglip",
            f"models.encoders.siglip.model={encoder}",
            f"models.vlms.smolvlm2.model={vlm}",
            "captioning.max_tokens=8",
            "finetuning.epochs=2",
            "finetuning.frozen_image_blocks=1",
            "finetuning.frozen_text_blocks=1",
            "evaluation.bootstrap_samples=20",
        ]
    )


def drivecap(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def read(library, name):
    (path,) = library.glob(f"0*/{name}.parquet")
    return pd.read_parquet(path)


def stored_work(library):
    """When each costly file was written. The tables at the top of a layer are only joined from these."""
    return {path: path.stat().st_mtime_ns for path in library.glob("0*/*/**/*") if path.is_file()}


def search(library, *arguments):
    result = drivecap("search", *arguments, "--library", library, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)
