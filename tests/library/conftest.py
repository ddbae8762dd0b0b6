import pytest

from tests.reviewing import Reviewer
from tests.running import drivecap


@pytest.fixture
def index(library, colors):
    def run(*arguments):
        result = drivecap("index", *arguments, "--library", library.root)
        assert result.exit_code == 0, result.output
        return result

    return run


@pytest.fixture
def reviewer(library, colors):
    return Reviewer(library.root)


@pytest.fixture
def no_model_work(monkeypatch):
    """Queries may still be embedded, and road users, of whom format 1 had no vectors."""
    from drivecap.models.encoder import Encoder
    from drivecap.models.training.loop import Loop

    def refuse(*_, **__):
        pytest.fail("A model was put to work.")

    monkeypatch.setattr("drivecap.captions.answers.load_vlm", refuse)
    monkeypatch.setattr("drivecap.library.features.FrozenEncoder._encode_texts", refuse)
    monkeypatch.setattr("drivecap.pipelines.evaluation.score_model", refuse)
    monkeypatch.setattr("drivecap.retrieval.embedding.FineTuned.clips", refuse)
    monkeypatch.setattr(Encoder, "encode_frames", refuse)
    monkeypatch.setattr("drivecap.searching.index.embedding._embedded", refuse)
    monkeypatch.setattr(Loop, "fit", refuse)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0})
