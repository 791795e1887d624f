"""What this process may really use: cores, memory, GPUs and vector instructions."""

import importlib.util
import os
import platform
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path("/")
GPU_BACKENDS = ("cuda", "hip", "metal", "vulkan")


@dataclass(frozen=True)
class Gpu:
    """A graphics card, and the engine builds that can use it."""

    name: str
    free_memory: int
    """In bytes."""
    backends: tuple[str, ...] = ()
    """The llama.cpp backends that can drive it."""


def physical_cores() -> int:
    """Cores worth a thread each: no SMT siblings, and none beyond affinity or quota."""
    if sys.platform == "darwin":
        performance = _run("sysctl", "-n", "hw.perflevel0.physicalcpu")
        if performance.isdigit():
            return int(performance)
    return max(1, min([_allowed_cores(), *_cpu_quotas()]))


def available_memory() -> int:
    """Bytes that can be taken without swapping or meeting a container's limit."""
    return max(0, min([psutil.virtual_memory().available, *_memory_headrooms()]))


def gpus() -> list[Gpu]:
    """The machine's NVIDIA, AMD and Apple GPUs, whether or not the engine can use them."""
    if sys.platform == "darwin" and platform.machine() == "arm64":
        name = _run("sysctl", "-n", "machdep.cpu.brand_string") or "Apple silicon"
        # Metal lends the GPU about two thirds of the shared memory.
        lent = psutil.virtual_memory().total * 2 // 3
        return [Gpu(name, min(lent, available_memory()), ("metal",))]
    return [*_nvidia_gpus(), *_amd_gpus()]


def built_backends() -> set[str]:
    """The GPU backends in the installed llama.cpp, found without loading it."""
    spec = importlib.util.find_spec("llama_cpp")
    folders = (spec and spec.submodule_search_locations) or []
    return {
        backend
        for backend in GPU_BACKENDS
        for folder in folders
        if any(Path(folder, "lib").glob(f"*ggml-{backend}*"))
    }


def usable_gpu_memory() -> int:
    """Free bytes on the roomiest GPU that the installed llama.cpp can drive, or 0."""
    built = built_backends()
    usable = [gpu for gpu in gpus() if built.intersection(gpu.backends)] if built else []
    return max((gpu.free_memory for gpu in usable), default=0)


def cpu_features() -> set[str]:
    """The processor's flags in lower case, such as `avx2`. Empty where they cannot be read."""
    if sys.platform == "darwin":
        lines = (line.partition(": ") for line in _run("sysctl", "hw.optional").splitlines())
        names = (key.rpartition(".")[2].lower() for key, _, value in lines if value == "1")
        return {name.removeprefix("feat_").removesuffix("_0") for name in names}
    for line in _read(ROOT / "proc/cpuinfo").splitlines():
        key, _, flags = line.partition(":")
        if key.strip() in ("flags", "Features"):
            return set(flags.split())
    return set()


def cpu_gains_from_flash_attention() -> bool:
    """With AVX2 alone, it reads a prompt a little faster but decodes much more slowly."""
    features = cpu_features()
    return "avx2" not in features or "avx512f" in features


def _allowed_cores() -> int:
    cores = psutil.cpu_count(logical=False) or os.cpu_count() or 1
    process = psutil.Process()
    if not hasattr(process, "cpu_affinity"):
        return cores
    allowed = process.cpu_affinity() or range(cores)
    siblings = {
        _read(ROOT / f"sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        for cpu in allowed
    }
    return min(cores, len(allowed)) if "" in siblings else len(siblings)


def _cgroups(controller: str) -> Iterator[Path]:
    """This process's control groups and their ancestors, any of which may hold a limit."""
    for line in _read(ROOT / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            mount = ROOT / "sys/fs/cgroup" / (controller if controllers else "")
            group = Path(path.lstrip("/"))
            yield from (mount / folder for folder in (group, *group.parents))


def _cpu_quotas() -> Iterator[int]:
    for group in _cgroups("cpu"):
        version_1 = [_read(group / "cpu.cfs_quota_us"), _read(group / "cpu.cfs_period_us")]
        quota, period = _read(group / "cpu.max").split() or version_1
        if quota.isdigit() and period.isdigit():
            # Rounded down: one throttled thread holds up all the others.
            yield int(quota) // int(period)


def _memory_headrooms() -> Iterator[int]:
    for group in _cgroups("memory"):
        used = _read(group / "memory.current") or _read(group / "memory.usage_in_bytes") or "0"
        stat = dict(line.split() for line in _read(group / "memory.stat").splitlines())
        prefix = "total_" if "total_inactive_file" in stat else ""
        page_cache = sum(int(stat.get(prefix + key, 0)) for key in ("active_file", "inactive_file"))
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            if (limit := _read(group / name)).isdigit():
                yield int(limit) - int(used) + page_cache


def _nvidia_gpus() -> Iterator[Gpu]:
    table = _run("nvidia-smi", "--query-gpu=name,memory.free", "--format=csv,noheader,nounits")
    for line in table.splitlines():
        name, _, mebibytes = line.rpartition(", ")
        if name:
            yield Gpu(name, int(mebibytes) << 20 if mebibytes.isdigit() else 0, ("cuda", "vulkan"))


def _amd_gpus() -> Iterator[Gpu]:
    for device in sorted(ROOT.glob("sys/class/drm/card[0-9]/device")):
        total, used = (_read(device / f"mem_info_vram_{kind}") for kind in ("total", "used"))
        if total.isdigit() and used.isdigit():
            name = _read(device / "product_name") or "AMD GPU"
            yield Gpu(name, int(total) - int(used), ("hip", "vulkan"))


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        return ""


def _run(*command: str) -> str:
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=10, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.decode(errors="replace").strip()
