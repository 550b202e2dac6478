"""Which device does the heavy work."""

import ctypes
import os
from pathlib import Path
from typing import Literal

from search_core.errors import ModelError
from search_core.inference.card import read_card, tuned_weights
from search_core.inference.network import Network
from search_core.inference.runner import Runner

Device = Literal["cpu", "cuda"]

_PCI_DEVICES = Path("/sys/bus/pci/devices")
#: NVIDIA's number as a PCI vendor, and the class of display controllers. It also makes sound and network devices.
_NVIDIA, _DISPLAY = "0x10de", "0x03"
_OTHER_BUILD = "from https://pytorch.org/get-started/locally/"


def choose_device(wanted: Device | Literal["auto"]) -> Device:
    if wanted == "cpu":
        return "cpu"
    fault = gpu_fault() if has_nvidia() else 'Run on a machine that has one, or use device "auto".'
    if fault and wanted == "cuda":
        raise ModelError(f"torch finds no CUDA GPU that works. {fault}")
    return "cpu" if fault else "cuda"


def bulk_runner(exported: Path, device: Device) -> Runner:
    """The exported model on a CPU, or the original that it was made from on a GPU."""
    if device == "cpu":
        return Network.load(exported, bulk=True)
    from search_core.inference.original import Original

    card = read_card(exported)
    runner = Original(card.name, card.kind, device, revision=card.revision, half=True, tuned=tuned_weights(exported))
    runner.card = card
    return runner.trimmed()


def has_nvidia() -> bool:
    """Whether there is an NVIDIA GPU or its driver, working or not."""
    return _driver_version() is not None or any(map(_is_nvidia_gpu, _PCI_DEVICES.glob("*")))


def gpu_fault() -> str | None:
    """Why torch cannot use the NVIDIA GPU, and the remedy. torch itself reports most causes as no GPU at all."""
    # A machine without the driver is spared the seconds and the memory that importing torch takes.
    if (driver := _driver_version()) is None:
        return "NVIDIA's driver is missing (no libcuda.so.1). Install it, or start the container with --gpus all."
    try:
        import torch
    except ImportError:
        return f"torch is not installed. Install a CUDA build {_OTHER_BUILD}."
    if not (built_for := torch.version.cuda):
        return f"This torch was built without CUDA. Install a CUDA build {_OTHER_BUILD}."
    # A driver runs every build of its own major version of CUDA, and of earlier ones.
    if 0 < driver[0] < int(built_for.partition(".")[0]):
        return (
            f"The driver supports CUDA {driver[0]}.{driver[1]}, and this torch needs {built_for}. "
            f"Update the driver, or install a torch for CUDA {driver[0]} {_OTHER_BUILD}."
        )
    if not torch.cuda.is_available():
        if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
            return f"The driver offers no GPU with CUDA_VISIBLE_DEVICES={visible!r}. Unset it, and check nvidia-smi."
        return "The driver offers no GPU. Check that nvidia-smi lists one, and restart if the driver was updated."
    try:
        torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:
        if "no kernel image" in str(error):
            major, minor = torch.cuda.get_device_capability()
            return (
                f"This torch has no code for the GPU's compute capability, {major}.{minor}. "
                f"Install a build that has, {_OTHER_BUILD}."
            )
        reason = str(error).partition("\n")[0][:200].rstrip(".")
        return f"A test on the GPU failed ({reason}). Check with nvidia-smi that it is sound and has memory free."
    return None


def _driver_version() -> tuple[int, int] | None:
    """The newest CUDA that the installed driver supports, or (0, 0) if it does not say."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    version = ctypes.c_int()
    driver.cuDriverGetVersion(ctypes.pointer(version))
    return version.value // 1000, version.value % 1000 // 10


def _is_nvidia_gpu(device: Path) -> bool:
    try:
        vendor, kind = (device / "vendor").read_text(), (device / "class").read_text()
    except OSError:
        return False
    return vendor.startswith(_NVIDIA) and kind.startswith(_DISPLAY)
