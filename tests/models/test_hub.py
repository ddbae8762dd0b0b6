import pytest
from transformers import AutoModel, AutoTokenizer, BertConfig, T5Config

from drivecap.errors import InputError
from drivecap.models.hub import pretrained, pretrained_model
from tests.tiny_models import save_language_model


@pytest.mark.parametrize("config", [BertConfig, T5Config])
def test_a_tokenizer_without_its_files_is_not_taken(config, tmp_path):
    config().save_pretrained(tmp_path / "model")
    with pytest.raises(InputError, match="its tokenizer's files are missing"):
        pretrained(AutoTokenizer, str(tmp_path / "model"))


def test_a_folder_with_only_pickled_weights_is_refused(tmp_path):
    BertConfig().save_pretrained(tmp_path)
    (tmp_path / "pytorch_model.bin").touch()
    with pytest.raises(InputError, match="has no safetensors weights"):
        pretrained_model(AutoModel, str(tmp_path))


def test_a_model_takes_no_kernels_from_the_hub(tmp_path):
    assert not pretrained_model(AutoModel, save_language_model(tmp_path, "bert")).use_kernels


def test_a_revision_follows_the_name_after_an_at_sign():
    asked = []

    class Kind:
        @staticmethod
        def from_pretrained(name, **options):
            asked.append((name, options.get("revision")))

    pretrained(Kind, "someone/model@refs/pr/1")
    assert asked == [("someone/model", "refs/pr/1")]
