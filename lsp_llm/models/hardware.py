"""What this process may really use: cores, memory, GPUs, vector instructions and power."""

import importlib.util
import itertools
import os
import platform
import subprocess
import sys
import time
from collections.abc import Iterator, Set
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from lsp_llm.files import find_program
from lsp_llm.models import core_kinds

ROOT = Path("/")
GPU_BACKENDS = ("cuda", "hip", "metal", "vulkan")
CARD_MEMORY_BYTES = 3 << 30
"""Integrated graphics seldom have this much set aside."""
QUIET_CORES = 0.4
QUIET_SHARE = 0.15
"""A machine is quiet while other programs take less than so many cores, or this share of them."""
ENGINE_ENVIRONMENT = {
    # Spin briefly between layers, then sleep: spinning on is ruinous when a core is shared.
    "GOMP_SPINCOUNT": "10000",
    "KMP_BLOCKTIME": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # Every token reads all the weights, and Linux may give huge pages only to those who ask.
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}
"""For a process that runs llama.cpp."""
POWER_VARIABLE = "LSP_LLM_POWER"
"""`mains` or `battery`, in place of what the system says."""
_MAC_FLAGS = {
    "arm64": {"asimddp": "arm.FEAT_DotProd"},
    "x86_64": {"avx2": "avx2_0", "avx512f": "avx512f"},
}


@dataclass(frozen=True)
class Gpu:
    """A graphics card, and the engine builds that can use it."""

    name: str
    backends: tuple[str, ...] = ()
    """The llama.cpp backends that can drive it."""


class OtherLoad:
    """Watches what other programs take of our CPUs, from the moment that it is made."""

    def __init__(self) -> None:
        self._cpus = _allowed_cpus()
        self._began, self._worked, self._idle = time.monotonic(), time.process_time(), self._idled()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    @property
    def our_seconds(self) -> float:
        return time.process_time() - self._worked

    def free_cpus(self) -> float:
        """How many were idle or ours, on average."""
        return (self.our_seconds + self._idled() - self._idle) / self.seconds

    def is_quiet(self) -> bool:
        cpus = len(self._cpus)
        return cpus - self.free_cpus() < max(QUIET_CORES, QUIET_SHARE * cpus)

    def _idled(self) -> float:
        times = psutil.cpu_times(percpu=True)
        ours = [times[cpu] for cpu in self._cpus] if max(self._cpus) < len(times) else times
        return float(sum(cpu.idle + getattr(cpu, "iowait", 0.0) for cpu in ours))


def physical_cores() -> int:
    """Cores worth a thread each: no SMT siblings, and none beyond affinity or quota."""
    if sys.platform == "darwin" and (levels := _mac_core_levels()):
        return sum(levels)
    return max(1, min([_cores_of(_allowed_cpus()), *_cpu_quotas()]))


def performance_cores() -> int:
    """The same without efficiency cores, unless there are no others. On a Mac, the fastest kind."""
    if sys.platform == "darwin" and (levels := _mac_core_levels()):
        return levels[0]
    allowed = _allowed_cpus()
    if sys.platform == "win32":
        cores = core_kinds.windows_performance_cores(core_kinds.windows_core_records())
        fast = sum(not allowed.isdisjoint(core) for core in cores)
    else:
        slow = core_kinds.linux_efficiency_cpus(allowed, _read_device)
        fast = _cores_of(allowed - slow)
    return min(fast or len(allowed), physical_cores())


def available_memory() -> int:
    """Bytes that can be taken without swapping or meeting a container's limit."""
    # On a Mac, psutil leaves out the caches and idle pages that the system gives up on demand.
    if sys.platform == "darwin" and (percent := _sysctl_number("kern.memorystatus_level")):
        return int(psutil.virtual_memory().total * percent // 100)
    return max(0, min([psutil.virtual_memory().available, *_memory_headrooms()]))


def gpus() -> list[Gpu]:
    """The machine's NVIDIA, AMD and Apple GPUs, whether or not the engine can use them."""
    if sys.platform == "darwin" and platform.machine() == "arm64":
        return [Gpu(processor_name() or "Apple silicon", ("metal",))]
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


def cpu_features() -> set[str]:
    """The processor's flags as Linux names them, such as `avx2`. Empty if they cannot be read."""
    if sys.platform == "darwin":
        # Rosetta lists the Arm features too, which a program for Intel cannot use.
        flags = _MAC_FLAGS.get(platform.machine(), {})
        return {flag for flag, name in flags.items() if _sysctl_number(f"hw.optional.{name}")}
    return set(_cpuinfo("flags", "Features").split())


def processor_name() -> str:
    """Empty where it cannot be read."""
    if sys.platform == "darwin":
        return _sysctl("machdep.cpu.brand_string")
    return _cpuinfo("model name", "CPU part") or os.environ.get("PROCESSOR_IDENTIFIER", "")


def under_rosetta() -> bool:
    """Whether this is a Python for Intel on Apple silicon."""
    is_for_intel_macs = (sys.platform, platform.machine()) == ("darwin", "x86_64")
    return is_for_intel_macs and bool(_sysctl_number("hw.optional.arm64"))


def on_battery() -> bool:
    if (source := os.environ.get(POWER_VARIABLE)) in ("mains", "battery"):
        return source == "battery"
    with suppress(AttributeError, OSError, RuntimeError):  # Not every system can say.
        battery = psutil.sensors_battery()
        return battery is not None and battery.power_plugged is False
    return False


def _cpuinfo(*labels: str) -> str:
    entries = (line.partition(":") for line in _read(ROOT / "proc/cpuinfo").splitlines())
    return next((value.strip() for label, _, value in entries if label.strip() in labels), "")


def _allowed_cpus() -> set[int]:
    """The logical CPUs that this process may run on."""
    affinity = getattr(psutil.Process(), "cpu_affinity", list)  # macOS has none.
    return set(affinity() or range(psutil.cpu_count() or 1))


def _cores_of(cpus: Set[int]) -> int:
    siblings = {_read_device(f"system/cpu/cpu{cpu}/topology/thread_siblings_list") for cpu in cpus}
    if "" in siblings:
        return min(psutil.cpu_count(logical=False) or len(cpus), len(cpus))
    return len(siblings)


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
    names = _run("nvidia-smi", "--query-gpu=name", "--format=csv,noheader")
    return (Gpu(name, ("cuda", "vulkan")) for name in names.splitlines())


def _amd_gpus() -> Iterator[Gpu]:
    """Without integrated graphics."""
    for device in sorted(ROOT.glob("sys/class/drm/card[0-9]/device")):
        memory = _read(device / "mem_info_vram_total")
        if memory.isdigit() and int(memory) >= CARD_MEMORY_BYTES:
            yield Gpu(_read(device / "product_name") or "AMD GPU", ("hip", "vulkan"))


def _mac_core_levels() -> list[int]:
    """How many cores of each kind, the fastest first and without efficiency cores."""
    counts: list[int] = []
    for level in (f"hw.perflevel{n}" for n in itertools.count()):
        count = _sysctl_number(f"{level}.physicalcpu")
        # Systems that do not name the kinds are older than chips with two fast ones.
        if not count or (counts and _sysctl(f"{level}.name") in ("", "Efficiency")):
            break
        counts.append(count)
    return counts


def _sysctl_number(name: str) -> int:
    """0 if this Mac has no such value."""
    answer = _sysctl(name)
    return int(answer) if answer.isdigit() else 0


def _sysctl(name: str) -> str:
    return _run(str(ROOT / "usr/sbin/sysctl"), "-n", name)  # An editor's PATH may lack that folder.


def _read_device(name: str) -> str:
    return _read(ROOT / "sys/devices" / name)


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        return ""


def _run(name: str, *arguments: str) -> str:
    if not (program := find_program(name)):
        return ""
    command = [str(program), *arguments]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=10, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.decode(errors="replace").strip()
