"""The device on which models run, and their precision."""

import ctypes
import logging
import os
import platform
import re
from contextlib import AbstractContextManager, nullcontext
from functools import cache

import torch

from drivecap.models.drivers import has_nvidia_driver
from drivecap.models.settings import Precision

_log = logging.getLogger(__name__)

# The rest of a GPU's memory is for activations and the key-value cache.
_WEIGHTS_SHARE = 0.75
# glibc gives large tensors back to the kernel, and faulting them in again takes up to a third of a step.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
if platform.libc_ver()[0] == "glibc":
    ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 2**29)
    ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 2**25)


@cache
def best_device() -> torch.device:
    """Return the GPU if there is one that this torch can use, and otherwise the CPU. It says which, once."""
    if torch.backends.mps.is_available():
        _log.info("Models run on Apple's GPU.")
        return torch.device("mps")
    if torch.cuda.is_available() and not _is_too_old():
        _log.info("Models run on the GPU %s.", torch.cuda.get_device_name())
        # cuDNN plans its attention anew for each shape, and nearly every prompt has a length of its own.
        torch.backends.cuda.enable_cudnn_sdp(False)
        return torch.device("cuda")
    if reason := _why_no_gpu():
        _log.warning("Models run on the CPU, since %s. See the manual's page on scaling.", reason)
    else:
        _log.info("Models run on the CPU.")
    return torch.device("cpu")


def _is_too_old() -> bool:
    major, minor = torch.cuda.get_device_capability()
    return 10 * major + minor < _oldest_architecture()


def _oldest_architecture() -> int:
    return min((int(re.sub(r"\D", "", name)) for name in torch.cuda.get_arch_list()), default=0)


def _why_no_gpu() -> str:
    """Return why an NVIDIA GPU that is present is not used, or nothing if none is present."""
    if torch.cuda.is_available():
        return (
            f"{torch.cuda.get_device_name()} is older than sm_{_oldest_architecture()}, which this torch "
            "needs"
        )
    if not has_nvidia_driver():
        return ""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return "CUDA_VISIBLE_DEVICES hides the GPU"
    if torch.version.cuda is None:
        return "this torch was built without CUDA"
    return f"the NVIDIA driver does not serve CUDA {torch.version.cuda}, which this torch needs"


def dtype_for(precision: Precision, has_wide_range: bool = False) -> torch.dtype:
    """Return the tensor type that a precision setting means on this machine.

    `auto` is bf16 only where the processor has it, since emulated bf16 is far slower than fp32. Other GPUs
    get fp16. Values that need a wide range, as gradients and T5's activations do, never do, even if asked.
    """
    if precision != "auto" and not (precision == "fp16" and has_wide_range):
        return {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}[precision]
    device = best_device().type
    if device == "cpu":
        capabilities = torch.cpu.get_capabilities()
        has_bf16 = any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))
    else:
        has_bf16 = device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return (
        torch.bfloat16 if has_bf16 else torch.float32 if device == "cpu" or has_wide_range else torch.float16
    )


def autocast(dtype: torch.dtype) -> AbstractContextManager[object]:
    """Return the context in which a model with fp32 weights computes in this type."""
    return nullcontext() if dtype == torch.float32 else torch.autocast(best_device().type, dtype)


def placement() -> dict[str, object]:
    """Return the options of `from_pretrained` that put a large model on the GPUs."""
    if (device := best_device().type) != "cuda":
        return {} if device == "cpu" else {"device_map": device}
    from accelerate.utils import get_max_memory

    free = {number: torch.cuda.mem_get_info(number)[0] for number in range(torch.cuda.device_count())}
    memory: dict[int | str, int] = {number: int(_WEIGHTS_SHARE * each) for number, each in free.items()}
    return {"device_map": "auto", "max_memory": memory | {"cpu": get_max_memory()["cpu"]}}
