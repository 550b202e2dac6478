"""Why a GPU goes unused. The driver, the PCI bus and torch are all simulated."""

import ctypes
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from moocsearch.doctor.serving import check_device
from search_core.errors import ModelError
from search_core.inference import device
from search_core.settings import Models


@pytest.fixture
def machine(monkeypatch, tmp_path):
    def simulate(card=("0x10de", "0x030200"), driver=13000, built_for="13.2", available=True, error=None, visible=None):
        def load(name):
            if driver is None:
                raise OSError(name)
            return SimpleNamespace(cuDriverGetVersion=lambda version: setattr(version.contents, "value", driver))

        def ones(size, device):
            if error:
                raise RuntimeError(error)
            return SimpleNamespace(add=np.ones(size).__add__)

        (slot := tmp_path / "0000:01:00.0").mkdir()
        (slot / "vendor").write_text(card[0] + "\n")
        (slot / "class").write_text(card[1] + "\n")
        monkeypatch.setattr(device, "_PCI_DEVICES", tmp_path)
        monkeypatch.setattr(device, "ctypes", SimpleNamespace(CDLL=load, c_int=ctypes.c_int, pointer=ctypes.pointer))
        cuda = SimpleNamespace(is_available=lambda: available, get_device_capability=lambda: (6, 1))
        torch = SimpleNamespace(version=SimpleNamespace(cuda=built_for), cuda=cuda, ones=ones)
        monkeypatch.setitem(sys.modules, "torch", torch)
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        if visible is not None:
            monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)

    return simulate


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ({"driver": None}, "driver is missing"),
        ({"driver": 12040, "available": False}, "supports CUDA 12.4, and this torch needs 13.2. Update the driver"),
        ({"built_for": None, "available": False}, "built without CUDA"),
        ({"available": False}, "nvidia-smi lists one"),
        ({"available": False, "visible": ""}, "CUDA_VISIBLE_DEVICES=''"),
        ({"error": "CUDA error: no kernel image is available for execution on the device"}, "capability, 6.1"),
        ({"error": "CUDA error: out of memory\nFor debugging consider"}, "(CUDA error: out of memory)"),
    ],
)
def test_a_gpu_that_cannot_be_used_is_explained(machine, state, cause):
    machine(**state)
    assert device.choose_device("auto") == "cpu"
    status, message = check_device(Models())
    assert (status, cause in message) == ("warn", True)
    with pytest.raises(ModelError) as refusal:
        device.choose_device("cuda")
    assert cause in str(refusal.value)


def test_a_working_gpu_is_used_unless_the_settings_say_not(machine):
    machine()
    assert check_device(Models()) == ("ok", "index, refresh and the rerank server use cuda.")
    status, message = check_device(Models(device="cpu"))
    assert (status, "present and unused" in message) == ("ok", True)


@pytest.mark.parametrize("card", [("0x8086", "0x030000"), ("0x10de", "0x020000")])
def test_other_devices_raise_no_warning(machine, card):
    machine(card=card, driver=None)
    assert check_device(Models()) == ("ok", "index, refresh and the rerank server use cpu.")
