import shutil

import numpy as np
import pandas as pd
import pytest

from drivecap.library.folder import Library
from drivecap.retrieval.embedding import FineTuned, TunedTexts
from drivecap.searching.engine import Searcher
from drivecap.searching.index import tuned
from tests.running import drivecap, read, search


def test_a_run_ends_searchable_by_its_captions_and_without_its_unproven_model(finished):
    assert list(Searcher(Library(finished), "siglip").pictures.indexed_models()) == ["siglip"]
    best = search(finished, "cuts out to the left")[0]
    assert best["caption"] in set(read(finished, "captions").query("variant == 'checked'")["text"])
    by_words = search(finished, '"cuts out to the left"', "--similar")
    assert any(why.startswith("The caption has: cuts") for moment in by_words for why in moment["why"])


def test_a_model_that_has_won_helps_rank_and_can_be_chosen(finished, tiny, tmp_path, monkeypatch):
    library = shutil.copytree(finished, tmp_path / "library")
    for record in library.glob("06_models/*/wins-*.json"):
        record.unlink()
    monkeypatch.setattr(tuned, "_FEWEST_HELD_OUT", 2)
    monkeypatch.setattr(tuned, "beats", lambda *_: True)
    assert drivecap("run", "--pipeline", "indexing", "--library", library, "--params", tiny).exit_code == 0
    assert any(
        "The fine-tuned model agrees" in moment["why"] for moment in search(library, "a bus", "-k", 50)
    )
    assert len(search(library, "a bus", "--encoder", "fine-tuned")) == 7


def test_a_checkpoints_text_side_is_the_whole_models(finished):
    path, clip = (
        finished / read(finished, "checkpoints")["path"][0],
        next(read(finished, "clips").itertuples()),
    )
    whole = FineTuned.load(path, Library(finished), clip)
    texts = list(read(finished, "examples")["text"][:1])
    assert TunedTexts(path).texts(texts) == pytest.approx(whole.texts(texts), abs=0.02)


class Noisy:
    def __init__(self, noise, seed):
        self.vectors = np.eye(40) + noise * np.random.default_rng(seed).standard_normal((40, 40))

    def clips(self, _):
        return self.vectors

    def texts(self, _):
        return np.eye(40)


def test_only_a_clear_win_counts():
    pairs = pd.DataFrame({"text": range(40), "log_id": range(40)})
    assert tuned.beats(Noisy(0.1, 0), Noisy(1, 1), pairs)
    assert not tuned.beats(Noisy(0.9, 2), Noisy(1, 3), pairs)
    assert not tuned.beats(Noisy(1, 1), Noisy(0.1, 0), pairs)
