"""What a record says about the code and the machine that made it."""

import ctypes
import json
import platform
import resource
import shutil
import subprocess
import sys
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import torch

from wbm.runs.config import Config

PACKAGES = ("wbm", "torch", "numpy", "scipy", "pot", "hydra-core")
CHECKOUT = Path(__file__).parents[3]
PROCESS = Path("/proc/self")


def provenance(device: torch.device, config: Config) -> dict[str, Any]:
    on_gpu = device.type == "cuda"
    return {
        "device": torch.cuda.get_device_name(device) if on_gpu else "cpu",
        "cpu": _cpu(),
        "tf32": config.tf32 if on_gpu else None,
        "deterministic": config.deterministic if on_gpu else None,
        "threads": torch.get_num_threads(),
        "peak_memory_mb": _peak_memory_mb(),
        "peak_gpu_memory_mb": torch.cuda.max_memory_allocated(device) >> 20 if on_gpu else None,
        "versions": _versions(),
        "git_commit": _git_commit(),
    }


def reset_peak_memory() -> None:
    """Forget earlier runs of this process. For main memory, only Linux can."""
    if torch.cuda.is_initialized():
        for index in range(torch.cuda.device_count()):
            torch.cuda.reset_peak_memory_stats(index)
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)  # glibc keeps freed memory until asked
    with suppress(OSError):
        (PROCESS / "clear_refs").write_text("5")


def _peak_memory_mb() -> int:
    with suppress(OSError, IndexError):  # getrusage would count the parent of a worker too
        return round(int((PROCESS / "status").read_text().split("VmHWM:")[1].split()[0]) / 2**10)
    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return round(resident / (2**20 if sys.platform == "darwin" else 2**10))


@cache
def _cpu() -> str:
    """Its name, and the instructions that torch uses on it. Both change the rounding."""
    name = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        line = Path("/proc/cpuinfo").read_text().split("model name")[1].splitlines()[0]
        name = line.strip("\t :")
    return f"{name} ({torch.backends.cpu.get_cpu_capability()})"


@cache
def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


@cache
def _git_commit() -> str | None:
    """The checkout's commit, marked if its code was edited, or the commit that pip installed."""
    if (CHECKOUT / ".git").exists() and shutil.which("git"):
        commit = _git("rev-parse", "HEAD")
        edited = _git("diff", "--name-only", "HEAD", "--", "src", "configs")
        return f"{commit}-dirty" if edited else commit or None
    for installed in metadata.distributions(name="wbm"):
        origin = json.loads(installed.read_text("direct_url.json") or "{}")
        return origin.get("vcs_info", {}).get("commit_id")
    return None


def _git(*arguments: str) -> str:
    command = ["git", "-C", str(CHECKOUT), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
