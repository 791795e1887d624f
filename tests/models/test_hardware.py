import struct
from types import SimpleNamespace

import psutil
import pytest

from lsp_llm.config import settings
from lsp_llm.models import core_kinds, hardware

GIB = 1 << 30
V2 = {"proc/self/cgroup": "0::/user/editor"}
V1 = {"proc/self/cgroup": "3:cpu,cpuacct:/docker/1\n2:memory:/docker/1\n1:name=systemd:/"}


@pytest.fixture
def linux(tmp_path, monkeypatch):
    """Describes a machine with four cores of two threads each, and 16 GiB available."""

    def describe(files, allowed=range(8), nvidia=""):
        topology = "sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
        siblings = {topology.format(cpu): f"{cpu % 4},{cpu % 4 + 4}" for cpu in range(8)}
        for name, content in (siblings | files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content + "\n")
        process = SimpleNamespace(cpu_affinity=lambda: list(allowed))
        monkeypatch.setattr(hardware, "ROOT", tmp_path)
        monkeypatch.setattr(hardware, "sys", SimpleNamespace(platform="linux"))
        monkeypatch.setattr(hardware, "_run", lambda *command: nvidia)
        monkeypatch.setattr(psutil, "Process", lambda: process)
        monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=16 * GIB))

    return describe


def cgroup(files):
    return {f"sys/fs/cgroup/{name}": str(content) for name, content in files.items()}


@pytest.mark.parametrize(
    ("files", "allowed", "cores"),
    [
        ({}, range(8), 4),
        ({}, [0, 1, 4], 2),
        (V2 | cgroup({"user/editor/cpu.max": "max 100000"}), range(8), 4),
        (V2 | cgroup({"user/cpu.max": "250000 100000"}), range(8), 2),
        (V2 | cgroup({"cpu.max": "50000 100000"}), range(8), 1),
        (V1 | cgroup({"cpu/cpu.cfs_quota_us": 300, "cpu/cpu.cfs_period_us": 100}), range(8), 3),
        (V1 | cgroup({"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100}), range(8), 4),
    ],
)
def test_cores_follow_siblings_affinity_and_quota(linux, files, allowed, cores):
    linux(files, allowed)
    assert hardware.physical_cores() == cores


def capacities(*of_cores):
    name = "sys/devices/system/cpu/cpu{}/cpu_capacity"
    return {name.format(cpu): str(of_cores[cpu % 4]) for cpu in range(8)}


@pytest.mark.parametrize(
    ("files", "allowed", "fast"),
    [
        ({}, range(8), 4),
        ({"sys/devices/cpu_atom/cpus": "1-3,5-7"}, range(8), 1),
        ({"sys/devices/cpu_atom/cpus": "2-3,6,7"}, [2, 3], 2),
        (capacities(446, 446, 871, 1024), range(8), 2),
        (capacities(446, 1024, 1024, 1024) | V2 | cgroup({"cpu.max": "2 1"}), range(8), 2),
    ],
)
def test_linux_tells_efficiency_cores(linux, files, allowed, fast):
    linux(files, allowed)
    assert hardware.performance_cores() == fast


@pytest.mark.parametrize(
    ("fast_class", "allowed", "fast"), [(1, range(12), 2), (1, [0, 1, 5], 1), (0, range(12), 10)]
)
def test_windows_tells_efficiency_cores(linux, monkeypatch, fast_class, allowed, fast):
    def record(flags, kind, mask):
        return struct.pack("<IIBB20xHQH6x", 0, 48, flags, kind, 1, mask, 0)

    records = [record(1, fast_class, 0b11), record(1, fast_class, 0b1100)]
    records += [record(0, 0, 1 << cpu) for cpu in range(4, 12)]
    linux({}, allowed)
    monkeypatch.setattr(hardware, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(hardware, "physical_cores", lambda: 10)
    monkeypatch.setattr(core_kinds, "windows_core_records", lambda: b"".join(records))
    assert hardware.performance_cores() == fast


@pytest.mark.parametrize(
    ("system", "machine", "layers"),
    [("darwin", "x86_64", 0), ("darwin", "arm64", -1), ("linux", "x86_64", -1)],
)
def test_only_an_intel_mac_defaults_to_the_cpu(monkeypatch, system, machine, layers):
    monkeypatch.setattr(settings, "sys", SimpleNamespace(platform=system))
    monkeypatch.setattr(settings.platform, "machine", lambda: machine)
    assert settings.default_gpu_layers() == layers


LIMITED_V2 = {
    "user/memory.max": 4 * GIB,
    "user/memory.current": 3 * GIB,
    "user/memory.stat": f"anon {2 * GIB}\ninactive_file {GIB}",
}
LIMITED_V1 = {"memory/memory.limit_in_bytes": 4 * GIB, "memory/memory.usage_in_bytes": GIB}


@pytest.mark.parametrize(
    ("files", "gibibytes"),
    [
        (V2 | cgroup({"user/memory.max": "max"}), 16),
        (V2 | cgroup(LIMITED_V2), 2),
        (V1 | cgroup(LIMITED_V1), 3),
    ],
)
def test_memory_is_the_tightest_limit_less_what_cannot_be_reclaimed(linux, files, gibibytes):
    linux(files)
    assert hardware.available_memory() == gibibytes * GIB


def test_integrated_graphics_are_not_listed_as_a_card(linux):
    amd = "sys/class/drm/card{}/device/mem_info_vram_total"
    linux({amd.format(0): str(GIB // 2), amd.format(1): str(8 * GIB)}, nvidia="NVIDIA L4")
    assert [gpu.name for gpu in hardware.gpus()] == ["NVIDIA L4", "AMD GPU"]


@pytest.mark.parametrize("label", ["flags", "Features"])
def test_cpu_features(linux, label):
    linux({"proc/cpuinfo": f"processor\t: 0\n{label}\t\t: avx2 fma"})
    assert hardware.cpu_features() == {"avx2", "fma"}


@pytest.mark.parametrize(("plugged", "on_battery"), [(False, True), (True, False), (None, False)])
def test_only_a_battery_that_says_so_is_unplugged(monkeypatch, plugged, on_battery):
    monkeypatch.delenv(hardware.POWER_VARIABLE)
    monkeypatch.setattr(psutil, "sensors_battery", lambda: SimpleNamespace(power_plugged=plugged))
    assert hardware.on_battery() == on_battery


def test_a_power_source_that_cannot_be_read_counts_as_mains(monkeypatch):
    def as_on_a_mac():
        raise RuntimeError("IOPSCopyPowerSourcesInfo() syscall failed")

    monkeypatch.delenv(hardware.POWER_VARIABLE)
    monkeypatch.setattr(psutil, "sensors_battery", as_on_a_mac)
    assert not hardware.on_battery()


def test_the_environment_overrules_the_battery_and_keeps_these_tests_on_mains(monkeypatch):
    battery = SimpleNamespace(power_plugged=False)
    monkeypatch.setattr(psutil, "sensors_battery", lambda: battery)
    assert not hardware.on_battery()
    battery.power_plugged = True
    monkeypatch.setenv(hardware.POWER_VARIABLE, "battery")
    assert hardware.on_battery()


def test_this_machine_is_plausible():
    assert 1 <= hardware.physical_cores() <= psutil.cpu_count()
    assert 0 < hardware.available_memory() <= psutil.virtual_memory().total
