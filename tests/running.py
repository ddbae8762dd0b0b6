"""Running commands as a user does."""

import json
import multiprocessing
import os

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from safetensors.numpy import load_file

from benchmarks.__main__ import main as benchmarks_main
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
            "captioning.vlm.int8=false",
            "captioning.max_tokens=8",
            "finetuning.epochs=2",
            "finetuning.frozen_image_blocks=1",
            "finetuning.frozen_text_blocks=1",
            "evaluation.bootstrap_samples=20",
        ]
    )


def drivecap(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def run_benchmark(*arguments):
    """`python -m benchmarks`."""
    return CliRunner().invoke(benchmarks_main, list(map(str, arguments)), catch_exceptions=False)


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


def assert_same_outputs(library, reference):
    """Every table, file and weight, and what the index holds and finds."""

    def files(root):
        found = (path.relative_to(root) for path in root.glob("0*/**/*") if path.is_file())
        return sorted(path for path in found if "pace" not in path.parts)

    assert files(library) == files(reference)
    for path in files(reference):
        if path.suffix == ".parquet":
            tables = (
                pd.read_parquet(root / path).drop(columns="run_id", errors="ignore")
                for root in (library, reference)
            )
            pd.testing.assert_frame_equal(*tables, obj=str(path))
        elif path.suffix == ".safetensors":
            np.testing.assert_equal(load_file(library / path), load_file(reference / path), str(path))
        elif path.name not in ("run.json", "report.html"):
            assert (library / path).read_bytes() == (reference / path).read_bytes(), path
    for words in ("a bus cuts in from the left", "a road"):
        ours, theirs = (search(root, words, "-k", 50, "--similar") for root in (library, reference))
        assert len(theirs) >= 7
        assert ours == [moment | {"score": pytest.approx(moment["score"], abs=0.01)} for moment in theirs]


def run_in_own_group(*arguments):
    """The target of a process that is to be killed, with or without its workers."""
    os.setpgrp()
    multiprocessing.set_start_method("fork", force=True)
    main([str(argument) for argument in arguments])
