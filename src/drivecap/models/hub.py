"""Model loading that tries the disk first, so that only the first use opens a connection.

The package's `__init__` turns off transformers' conversion service and hub kernels, which connect regardless.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from huggingface_hub import try_to_load_from_cache

from drivecap.errors import InputError, describe

Loaded = TypeVar("Loaded")

# How transformers and the hub say that a folder or a repository has no such weights.
_MISSING_WEIGHTS = re.compile(
    r"file named model\.safetensors|Entry Not Found for url: \S+/(?P<file>open_clip_model\.safetensors)"
)


def cached_or_downloaded(name: str, load: Callable[[bool], Loaded]) -> Loaded:
    """Load a model from the cache, or else from the hub. `load` takes the hub's `local_files_only`."""
    try:
        return load(True)
    except (OSError, ValueError):
        pass
    try:
        return load(False)
    except (OSError, ValueError) as error:
        raise InputError(_why_not_loaded(name, error)) from error


def _why_not_loaded(name: str, error: Exception) -> str:
    missing = _MISSING_WEIGHTS.search(str(error))
    if not missing:
        cause = describe(error).split(". ")[0].rstrip(".")
        return f"The model '{name}' could not be loaded ({cause})."
    # transformers uses the same words when the hub is out of reach. The cache records a real "not found".
    files = [missing["file"]] if missing["file"] else ["model.safetensors", "model.safetensors.index.json"]
    repository, _, revision = name.partition("@")
    is_unseen = (
        try_to_load_from_cache(repository, file, revision=revision or None) is None for file in files
    )
    if not Path(name).is_dir() and any(is_unseen):
        return f"The weights of the model '{name}' could not be downloaded; check the connection to the hub."
    return (
        f"The model '{name}' has no safetensors weights, and drivecap loads no pickles; "
        "name a revision that has them, as in NAME@refs/pr/1, or convert it and give the folder."
    )


def pretrained(kind: Any, name: str, **options: Any) -> Any:
    """Call a transformers class's `from_pretrained`, without ever running a repository's code.

    A repository's name may end in @ and a revision, such as that of a pull request that adds safetensors.
    """
    repository, _, revision = (name, "", "") if Path(name).is_dir() else name.partition("@")
    options |= {"revision": revision} if revision else {}

    def load(local: bool) -> Any:
        loaded = kind.from_pretrained(repository, local_files_only=local, trust_remote_code=False, **options)
        return _with_vocabulary(loaded)

    return cached_or_downloaded(name, load)


def _with_vocabulary(loaded: Loaded) -> Loaded:
    """Refuse the empty tokenizer that transformers quietly makes when a tokenizer's files are missing."""
    tokenizer: Any = getattr(loaded, "tokenizer", loaded)
    if hasattr(tokenizer, "all_special_ids") and tokenizer.vocab_size < len(tokenizer.all_special_ids) + 8:
        raise OSError("its tokenizer's files are missing")
    return loaded


def pretrained_model(kind: Any, name: str, **options: Any) -> Any:
    """Load a transformers model from safetensors weights, never from a pickle."""
    return pretrained(kind, name, use_safetensors=True, **options)
