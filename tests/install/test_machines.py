"""The installer's choices on systems that are not here, from answers in those systems' formats."""

import pytest

from installer.compiled import WheelCache
from installer.console import InstallError
from installer.engine import Engines, Source, Way
from installer.machine import System, inspect
from installer.prebuilt import Index, kinds
from installer.prefix import point
from tests.support import macs

AVX2 = "processor\t: 0\nflags\t\t: fpu sse sse2 avx avx2\n"


class Replay(System):
    """Answers a command by the first key that occurs in it. What it lacks is not installed."""

    def __init__(self, name, architecture, answers, has=()):
        self.name, self.architecture, self._answers, self._has = name, architecture, answers, has

    def output(self, *command):
        return next((text for key, text in self._answers.items() if key in " ".join(command)), "")

    def read(self, pattern):
        return self.output(pattern)

    def has_program(self, name):
        return name in self._has

    has_library = has_program


def nvidia(name, capability, cuda):
    header = f"| NVIDIA-SMI 560.94     Driver Version: 560.94     CUDA Version: {cuda}     |"
    return {"gpu=name": name, "gpu=compute_cap": capability, "nvidia-smi": header}


@pytest.fixture(autouse=True)
def no_named_compiler(monkeypatch):
    monkeypatch.delenv("CXX", raising=False)


@pytest.fixture
def plan(tmp_path):
    def plan(system, named=None, step_down=True):
        machine = inspect(system)
        cache = WheelCache(tmp_path, "engine==1", machine)
        engines = Engines("engine==1", machine, cache, Index("http://127.0.0.1:9"), named)
        ways = [way for way in engines.ways(step_down=step_down) if not engines.obstacle(way)]
        return ", ".join(f"{way.source.name.lower()} {way.backend}" for way in ways)

    return plan


def replayed(mac, **others):
    answers = {f"/usr/sbin/sysctl -n {name}": str(value) for name, value in mac.sysctl.items()}
    return Replay("Darwin", mac.architecture, answers | others)


@pytest.mark.parametrize(
    ("mac", "gpu"), [(macs.M4_MAX, "Apple M4 Max"), (macs.M1_ON_MACOS_11, "Apple silicon")]
)
def test_apple_silicon_takes_metal(plan, mac, gpu):
    assert plan(replayed(mac)) == "prebuilt metal, prebuilt cpu"
    machine = inspect(replayed(mac))
    assert (machine.gpus, machine.warning) == ({"metal": gpu}, "")
    assert machine.missing_tools["metal"] == "a C++ compiler (xcode-select --install)"


@pytest.mark.parametrize(("mac", "warned"), [(macs.XEON_W, False), (macs.M1_UNDER_ROSETTA, True)])
def test_an_intel_python_on_a_mac_stays_on_the_cpu(plan, mac, warned):
    """Rosetta denies AVX2, but the engine's wheels for Intel Macs are built without it."""
    system = replayed(mac, **{"xcode-select": "/Library/Developer/CommandLineTools"})
    assert plan(system) == "prebuilt cpu, compiled cpu"
    assert ("Rosetta" in inspect(system).warning) == warned


def test_windows_takes_cuda_first_only_with_its_libraries(plan):
    card = "NVIDIA GeForce RTX 4060 Laptop GPU"
    adapters = {"Win32_VideoController": f"Intel(R) UHD Graphics\r\n{card}\r\n"}
    answers = nvidia(card, "8.9", "12.6") | adapters
    driver = Replay("Windows", "AMD64", answers, ["vulkan-1.dll"])
    assert plan(driver) == "prebuilt vulkan, prebuilt cuda, prebuilt cpu"
    assert inspect(driver).gpus["vulkan"] == card
    assert "winget install" in inspect(driver).missing_tools["cpu"]

    studio = {"vswhere.exe": r"C:\Program Files\Microsoft Visual Studio\2022\Community"}
    toolkit = Replay("Windows", "AMD64", answers | studio, ["cublas64_12.dll", "nvcc"])
    assert plan(toolkit) == "prebuilt cuda, prebuilt cpu, compiled cuda, compiled cpu"
    assert plan(toolkit, "cuda") == "prebuilt cuda, compiled cuda, prebuilt cpu, compiled cpu"
    assert plan(toolkit, "cuda", step_down=False) == "prebuilt cuda, compiled cuda"
    assert plan(toolkit, "cpu") == "prebuilt cpu, compiled cpu"


@pytest.mark.parametrize(
    ("name", "answers", "first"),
    [
        ("Windows", {"Win32_VideoController": "Intel(R) Iris(R) Xe Graphics"}, "cpu"),
        ("Windows", {"Win32_VideoController": "AMD Radeon RX 7800 XT"}, "vulkan"),
        ("Linux", {"vendor": "0x8086\n"}, "cpu"),
        ("Windows", {"Win32_VideoController": "AMD Radeon(TM) Graphics"}, "cpu"),
        ("Windows", {"Win32_VideoController": "AMD Radeon 780M Graphics"}, "cpu"),
        ("Windows", {"Win32_VideoController": "AMD Radeon(TM) RX Vega 10 Graphics"}, "cpu"),
        ("Windows", {"Win32_VideoController": "AMD Radeon PRO W7800"}, "vulkan"),
        ("Windows", {"Win32_VideoController": "Intel(R) Arc(TM) Graphics"}, "cpu"),
        ("Windows", {"Win32_VideoController": "Intel(R) Arc(TM) 140V GPU (16GB)"}, "cpu"),
        ("Windows", {"Win32_VideoController": "Intel(R) Arc(TM) A770 Graphics"}, "vulkan"),
        ("Windows", {"Win32_VideoController": "Intel(R) Arc(TM) B580 Graphics"}, "vulkan"),
        ("Linux", {"vendor": "0x8086\n0x10de\n"}, "vulkan"),
        ("Linux", {"vendor": "0x1002\n", "vram_total": f"{512 << 20}\n"}, "cpu"),
        ("Linux", {"vram_total": f"{512 << 20}\n{16 << 30}\n"}, "vulkan"),
        ("Linux", {"vulkaninfo": "TYPE_INTEGRATED_GPU", "vram_total": f"{4 << 30}\n"}, "cpu"),
        ("Linux", {"vulkaninfo": "PHYSICAL_DEVICE_TYPE_CPU\n\tdeviceName = llvmpipe"}, "cpu"),
        (
            "Linux",
            {"vulkaninfo": "PHYSICAL_DEVICE_TYPE_DISCRETE_GPU\n\tdeviceName = Arc"},
            "vulkan",
        ),
    ],
)
def test_vulkan_needs_a_real_card(plan, name, answers, first):
    system = Replay(name, "x86_64", answers, ["vulkan-1.dll", "libvulkan.so.1"])
    assert plan(system).startswith(f"prebuilt {first}")


@pytest.mark.parametrize(
    ("capability", "driver", "libraries", "expected"),
    [
        ("8.9", "12.2", [], "cu122 cu121 cu118"),
        ("12.0", "13.0", [], "cu130 cu125 cu124 cu123 cu122 cu121"),
        ("6.1", "13.0", [], "cu125 cu124 cu123 cu122 cu121 cu118"),
        ("8.6", "12.1", ["libcublas.so.11"], "cu118 cu121"),
        ("5.0", "12.4", [], ""),
    ],
)
def test_the_cuda_wheel_suits_the_card_the_driver_and_the_libraries(
    capability, driver, libraries, expected
):
    machine = inspect(Replay("Linux", "x86_64", nvidia("card", capability, driver), libraries))
    assert kinds("cuda", machine.nvidia) == expected.split()


def test_a_processor_without_avx2_gets_no_prebuilt_engine(plan):
    answers = {"cpuinfo": AVX2.replace(" avx2", ""), "g++": "g++ (GCC) 14.2.1"}
    assert plan(Replay("Linux", "x86_64", answers)) == "compiled cpu"


def test_a_distribution_is_known_by_its_family():
    mint = Replay("Linux", "x86_64", {"os-release": 'ID=linuxmint\nID_LIKE="ubuntu debian"\n'})
    assert inspect(mint).missing_tools["cpu"] == "a C++ compiler (sudo apt install build-essential)"


def test_a_kept_engine_is_only_for_the_same_processor_and_options(tmp_path, monkeypatch):
    def cache(cpuinfo):
        return WheelCache(
            tmp_path, "engine==1", inspect(Replay("Linux", "x86_64", {"cpuinfo": cpuinfo}))
        )

    (wheel := tmp_path / "engine.whl").write_text("built")
    cache(AVX2).keep("cpu", wheel)
    assert cache(AVX2).find("cpu").read_text() == "built"
    assert cache(AVX2.replace(" avx2", "")).find("cpu") is None
    monkeypatch.setenv("CMAKE_ARGS", "-DGGML_BLAS=ON")
    assert cache(AVX2).find("cpu") is None


def test_a_running_command_is_moved_aside_as_windows_demands(tmp_path, monkeypatch):
    command, target = tmp_path / "lsp-llm.exe", tmp_path / "new.exe"
    command.write_text("old")
    target.write_text("new")
    replace = type(command).replace

    def refuse_to_overwrite(source, destination):
        if destination.exists():
            raise PermissionError(13, "Access is denied")
        return replace(source, destination)

    monkeypatch.setattr(type(command), "replace", refuse_to_overwrite)
    point(command, target, by_copy=True)
    assert command.read_text() == "new" and not command.is_symlink()


def engines_on(system, folder, named=None):
    machine = inspect(system)
    cache = WheelCache(folder, "engine==1", machine)
    return Engines("engine==1", machine, cache, Index(folder.as_uri()), named)


@pytest.mark.parametrize(
    ("has", "named", "installed", "ending"),
    [
        (["nvcc"], None, "cpu", "This compiles an engine that uses it:\n  compile cuda"),
        ([], None, "cpu", "cuda-downloads), and run:\n  compile cuda"),
        (["nvcc"], "cuda", "cpu", "The reasons are above."),
        (["nvcc"], "cpu", "cpu", None),
        (["nvcc"], None, "cuda", None),
    ],
)
def test_an_unused_card_is_named_with_the_command(tmp_path, has, named, installed, ending):
    system = Replay("Linux", "x86_64", nvidia("RTX 4060", "8.9", "12.4") | {"g++": "14"}, has)
    way = Way(installed, Source.PREBUILT)
    note = engines_on(system, tmp_path, named).note_on_unused_gpu(way, "compile {}".format)
    if ending:
        assert note.startswith("The RTX 4060 is unused") and note.endswith(ending)
    else:
        assert note is None


@pytest.mark.parametrize(
    ("has", "remedy"),
    [
        ([], "VCRedist"),
        (["msvcp140.dll"], "VCRedist"),
        (["msvcp140.dll", "vcomp140.dll"], "BuildTools"),
    ],
)
def test_windows_is_told_of_the_runtime_before_the_compiler(tmp_path, has, remedy):
    engines = engines_on(Replay("Windows", "AMD64", {}, has), tmp_path)
    with pytest.raises(InstallError, match=remedy):
        engines.install_first(engines.ways(step_down=True), environment=None)
