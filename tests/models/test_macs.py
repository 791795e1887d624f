"""What we make of real Macs' answers, which a script in the place of `sysctl` gives again."""

import asyncio
from types import SimpleNamespace

import pytest

from lsp_llm.cli.checkup import build_advice, examine
from lsp_llm.config.settings import Settings
from lsp_llm.engine.local.wire import Build
from lsp_llm.models import hardware
from tests.support import macs

GIB = 1 << 30


@pytest.fixture
def become(tmp_path, monkeypatch):
    """Makes this machine a Mac with the answers of all those given. `sysctl` is not on PATH."""

    def become(*recorded):
        answers = {name: value for mac in recorded for name, value in mac.sysctl.items()}
        cases = "".join(f"'-n {name}') echo '{value}';;\n" for name, value in answers.items())
        (sysctl := tmp_path / "usr/sbin/sysctl").parent.mkdir(parents=True)
        sysctl.write_text(f'#!/bin/sh\ncase "$*" in\n{cases}*) exit 1;;\nesac\n')
        sysctl.chmod(0o755)
        machine = SimpleNamespace(machine=lambda: recorded[0].architecture)
        memory = SimpleNamespace(total=answers.get("hw.memsize"), available=GIB)
        monkeypatch.setattr(hardware, "ROOT", tmp_path)
        monkeypatch.setattr(hardware, "sys", SimpleNamespace(platform="darwin"))
        monkeypatch.setattr(hardware, "platform", machine)
        monkeypatch.setattr(hardware, "psutil", psutil_of(answers, memory))

    return become


def psutil_of(answers, memory):
    return SimpleNamespace(
        Process=object,
        virtual_memory=lambda: memory,
        cpu_count=lambda logical=True: answers.get(f"hw.{'logical' if logical else 'physical'}cpu"),
    )


@pytest.mark.parametrize(
    ("mac", "most", "fastest"),
    [
        (macs.M1_ON_MACOS_11, 8, 8),
        (macs.M1_PRO, 8, 8),
        (macs.M4_MAX, 12, 12),
        (macs.M5_PRO, 15, 5),
        (macs.M1_UNDER_ROSETTA, 4, 4),
    ],
)
def test_efficiency_cores_get_no_thread_where_the_system_tells_them(become, mac, most, fastest):
    become(mac)
    assert (hardware.physical_cores(), hardware.performance_cores()) == (most, fastest)


@pytest.mark.parametrize(
    ("mac", "flags", "unused"),
    [
        (macs.M4_MAX, {"asimddp"}, "DOTPROD"),
        (macs.INTEL_WITH_AVX2, {"avx2"}, "AVX2"),
        (macs.XEON_W, {"avx512f"}, "AVX512"),
    ],
)
def test_doctor_knows_a_macs_vector_instructions(become, mac, flags, unused):
    become(mac)
    assert hardware.cpu_features() == flags
    assert unused in build_advice(Build("CPU :", ()), hardware.cpu_features(), [])[0]
    assert not hardware.under_rosetta()


def test_under_rosetta_doctor_asks_for_another_python_and_not_another_engine(become, tmp_path):
    become(macs.M1_UNDER_ROSETTA)
    report = asyncio.run(examine(Settings(completion={"model": str(tmp_path / "gone.gguf")})))
    assert (report["machine"]["vector_instructions"], report["machine"]["gpus"]) == ([], [])
    [advice] = report["advice"]
    assert "arm64 Python" in advice


def test_a_mac_has_its_gpu_and_the_memory_that_it_can_reclaim(become):
    become(macs.M5_PRO, macs.MOSTLY_FREE)
    assert hardware.gpus() == [hardware.Gpu("Apple M5 Pro", ("metal",))]
    assert hardware.available_memory() >> 20 == int(0.8 * (24 << 10))
