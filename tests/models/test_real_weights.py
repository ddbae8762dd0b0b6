"""The `base` models with their real weights. The first run downloads them."""

import pytest

from benchmarks.clips import clips_and_facts
from drivecap.captions.appearance import AppearanceReader
from drivecap.captions.facts import facts_by_clip
from drivecap.captions.settings import CaptionSettings
from drivecap.geolocalization.settings import GeolocalizationSettings
from drivecap.library.features import FrozenEncoder
from drivecap.models.sentences import embed_sentences
from drivecap.models.settings import EncoderSettings, VlmSettings
from drivecap.models.vlm import Request, load_vlm
from drivecap.sources import find_sources
from drivecap.sources.sample.writing import read_drive

pytestmark = pytest.mark.download


def test_siglip_reads_each_actors_color_from_its_crop(sample_folder, library):
    scenes, clips, shown = clips_and_facts(find_sources(sample_folder), library, CaptionSettings())
    facts = facts_by_clip(clips, shown, scenes.logs)
    log_ids = dict(zip(clips["clip_id"], clips["log_id"], strict=True))
    seen = AppearanceReader(FrozenEncoder(EncoderSettings(), library)).added_to(
        facts, dict(zip(clips["clip_id"], clips["frames"], strict=True))
    )
    pairs = [
        (event.color, read_drive(scenes.recordings[log_ids[clip_id]].source.path).color)
        for clip_id, known in seen.items()
        for event in known.events
        if event.letter
    ]
    assert len(pairs) == 4
    assert all(read == true for read, true in pairs)


def test_smolvlm_sees_the_bus(sample_folder):
    log = sample_folder / "train" / "synthetic-0-0000"
    assert read_drive(log).body == "bus"
    request = Request("", (max(log.rglob("*.jpg")),), "Is the orange vehicle a car or a bus?", 30)
    ((_, answer),) = load_vlm(VlmSettings()).answers([request])
    assert "bus" in answer.text.lower()
    assert "car" not in answer.text.lower()
    assert answer.finished


def test_minilm_tells_sentences_apart_by_their_meaning():
    sentences = ["A car is on the road.", "A vehicle drives down the street.", "The soup is too salty."]
    car, vehicle, soup = embed_sentences(GeolocalizationSettings().sentence_encoder, sentences)
    assert car @ vehicle > 0.5 > 0.2 > car @ soup
