"""The choice of device and precision, on simulated hardware."""

import os
import sys

import pytest
import torch

from drivecap.models import device


@pytest.fixture
def machine(monkeypatch):
    """Returns a function that sets the machine up, and returns the chosen device with what was said of it."""
    said = []
    monkeypatch.setattr(device._log, "handle", lambda record: said.append(record.getMessage()))
    monkeypatch.setattr(device._log, "isEnabledFor", lambda _: True)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    def set_up(capability=None, has_driver=False, built_for="13.0", is_a_mac=False):
        answers = {
            "is_available": capability is not None,
            "get_device_capability": capability,
            "get_device_name": "Card",
            "get_arch_list": ["sm_75", "sm_90", "compute_120"],
            "is_bf16_supported": bool(capability) and capability >= (8, 0),
            "device_count": 2,
            "mem_get_info": (1000, 4000),
        }
        for name, answer in answers.items():
            monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer, **__: answer)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: is_a_mac)
        monkeypatch.setattr(torch.version, "cuda", built_for)
        monkeypatch.setattr(device, "has_nvidia_driver", lambda: has_driver)
        device.best_device.cache_clear()
        return device.best_device().type, said[-1]

    yield set_up
    device.best_device.cache_clear()


@pytest.mark.parametrize(
    ("hardware", "chosen", "words"),
    [
        ({}, "cpu", "Models run on the CPU."),
        ({"has_driver": True}, "cpu", "driver does not serve CUDA 13.0"),
        ({"has_driver": True, "built_for": None}, "cpu", "built without CUDA"),
        ({"capability": (7, 0)}, "cpu", "Card is older than sm_75"),
        ({"capability": (7, 5)}, "cuda", "the GPU Card"),
        ({"is_a_mac": True}, "mps", "Apple's GPU"),
    ],
)
def test_the_device_is_named_and_so_is_the_reason_against_a_gpu(machine, hardware, chosen, words):
    kind, said = machine(**hardware)
    assert kind == chosen and words in said


@pytest.mark.parametrize(
    ("hardware", "for_answers", "for_gradients"),
    [
        ({"capability": (9, 0)}, torch.bfloat16, torch.bfloat16),
        ({"capability": (7, 5)}, torch.float16, torch.float32),
        ({"is_a_mac": True}, torch.float16, torch.float32),
    ],
)
def test_a_gpu_without_bf16_gets_fp16(machine, hardware, for_answers, for_gradients):
    machine(**hardware)
    assert (device.dtype_for("auto"), device.dtype_for("auto", True)) == (for_answers, for_gradients)
    assert (device.dtype_for("fp16"), device.dtype_for("fp16", True)) == (torch.float16, for_gradients)


def test_a_gpu_does_not_plan_its_attention_for_each_length_of_prompt(machine):
    torch.backends.cuda.enable_cudnn_sdp(True)
    machine(capability=(9, 0))
    assert not torch.backends.cuda.cudnn_sdp_enabled()


def test_weights_leave_room_on_each_gpu_for_the_key_value_cache(machine, monkeypatch):
    monkeypatch.setattr("accelerate.utils.get_max_memory", lambda: {"cpu": 9})
    machine(capability=(9, 0))
    assert device.placement()["max_memory"] == {0: 750, 1: 750, "cpu": 9}


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's open files")
def test_the_new_mlflow_file_is_closed_before_it_is_renamed_as_windows_demands(tmp_path):
    from drivecap.pipelines.mlflow_store import _create

    _create(tmp_path / "mlflow.db")
    open_files = [os.path.realpath(entry.path) for entry in os.scandir("/proc/self/fd")]
    assert (tmp_path / "mlflow.db").exists() and str(tmp_path / "mlflow.db") not in open_files
