"""Where models run, and in which precision."""

import ctypes
import platform

import torch

from drivecap.models.settings import Precision

# glibc gives large tensors back to the kernel, and faulting them in again takes up to a third of a step.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
if platform.libc_ver()[0] == "glibc":
    ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 2**29)
    ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 2**25)


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def uses_bf16(precision: Precision) -> bool:
    """`auto` means bf16 only where the processor has it: emulated, it is far slower than fp32."""
    if precision != "auto":
        return precision == "bf16"
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


def dtype_for(precision: Precision) -> torch.dtype:
    return torch.bfloat16 if uses_bf16(precision) else torch.float32
