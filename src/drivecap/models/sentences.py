"""A sentence encoder, such as MiniLM."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.nn import functional
from transformers import AutoModel, AutoTokenizer

from drivecap.models.hub import cached_or_downloaded


@torch.inference_mode()
def embed_sentences(name: str, sentences: Sequence[str]) -> np.ndarray:
    def load(local_files_only: bool) -> tuple[Any, Any]:
        options: Any = {"local_files_only": local_files_only, "trust_remote_code": False}
        return AutoModel.from_pretrained(
            name, use_safetensors=True, **options
        ), AutoTokenizer.from_pretrained(name, **options)

    model, tokenizer = cached_or_downloaded(name, load)
    inputs = tokenizer(list(sentences), padding=True, truncation=True, return_tensors="pt")
    summed = (model.eval()(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(dim=1)
    return functional.normalize(summed.float(), dim=-1).numpy()
