"""This module chooses where models run, and in which precision."""

import ctypes
import platform

import torch

from drivecap.models.settings import Precision

# glibc gives large tensors back to the kernel, and faulting them in again takes up to a third of a step.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
if platform.libc_ver()[0] == "glibc":
    ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 2**29)
    ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 2**25)


def best_device() -> torch.device:
    """Return the GPU if there is one, and otherwise the CPU."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def uses_bf16(precision: Precision) -> bool:
    """Return whether models run in bf16.

    `auto` means bf16 only where the processor has it, since emulated bf16 is far slower than fp32.
    """
    if precision != "auto":
        return precision == "bf16"
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


def dtype_for(precision: Precision) -> torch.dtype:
    """Return the tensor type that a precision setting means on this machine."""
    return torch.bfloat16 if uses_bf16(precision) else torch.float32
