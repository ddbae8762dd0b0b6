"""Sentence embeddings from a text encoder, such as MiniLM."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional
from transformers import AutoModel, AutoTokenizer

from drivecap.models.hub import pretrained, pretrained_model


@torch.inference_mode()
def embed_sentences(name: str, sentences: Sequence[str]) -> np.ndarray:
    """Load the model `name`, and return each sentence's mean token vector, scaled to unit length."""
    model = pretrained_model(AutoModel, name)
    tokenizer = pretrained(AutoTokenizer, name)
    inputs = tokenizer(list(sentences), padding=True, truncation=True, return_tensors="pt")
    summed = (model.eval()(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(dim=1)
    return functional.normalize(summed.float(), dim=-1).numpy()
