import numpy as np
import pytest
from PIL import Image

from drivecap.errors import InputError
from drivecap.models.image_text import load_encoder
from drivecap.models.settings import SearchEncoderSettings
from tests.tiny_models import ENCODERS, save_encoder, save_transformers_encoder

FAMILIES = [
    *(("open_clip", family) for family in ENCODERS),
    *(("transformers", family) for family in ("clip", "siglip", "align", "blip")),
]


@pytest.mark.parametrize(("loader", "family"), FAMILIES)
def test_every_family_puts_pictures_and_texts_in_one_space_alike_at_each_load(loader, family, tmp_path):
    save = save_encoder if loader == "open_clip" else save_transformers_encoder
    settings = SearchEncoderSettings(model=save(tmp_path / "model", family), loader=loader, precision="fp32")
    pictures = [Image.new("RGB", (90, 40), "red"), Image.effect_noise((30, 70), 80)]
    texts = ["a bus", "a very long description " * 40]
    encoder, again = load_encoder(settings), load_encoder(settings)
    vectors = np.concatenate([encoder.pictures(pictures), encoder.texts(texts)])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-4)
    assert not np.allclose(vectors[0], vectors[1]) and not np.allclose(vectors[2], vectors[3])
    assert again.pictures(pictures[:1])[0] == pytest.approx(vectors[0], abs=1e-4)
    assert again.texts(texts[:1])[0] == pytest.approx(vectors[2], abs=1e-4)


def test_a_model_of_another_family_is_refused(tiny_vlm):
    with pytest.raises(InputError, match="is a smolvlm model"):
        load_encoder(SearchEncoderSettings(model=tiny_vlm, loader="transformers"))
