import pytest
from transformers import AutoTokenizer, BertConfig, T5Config

from drivecap.errors import InputError
from drivecap.models.hub import pretrained


@pytest.mark.parametrize("config", [BertConfig, T5Config])
def test_a_tokenizer_without_its_files_is_not_taken(config, tmp_path):
    config().save_pretrained(tmp_path / "model")
    with pytest.raises(InputError, match="its tokenizer's files are missing"):
        pretrained(AutoTokenizer, str(tmp_path / "model"))
