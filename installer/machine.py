"""What this machine can run and compile, from what its system answers."""

import ctypes.util
import os
import platform
import re
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from installer.console import ask

Version = tuple[int, ...]

CUDA_MAJORS = (11, 12, 13)
NVIDIA_VENDOR = "0x10de"
CARD_MEMORY_BYTES = 3 << 30
"""Integrated graphics seldom have this much set aside."""
# Windows tells only names. Vega 3 to 11, and Arc B370 and B390, are integrated.
DISCRETE_CARD = re.compile(
    r"NVIDIA|Radeon\S* (RX(?! Vega \d+ Graphics)|R9|VII|(AI )?(?i:pro) (?!Graphics))"
    r"|Arc\S* (Pro )?(A|B(?!3[79]0))\d"
)
WINDOWS_RUNTIME = ("msvcp140.dll", "vcomp140.dll")
WINDOWS_ADAPTERS = (
    "powershell",
    "-NoProfile",
    "-Command",
    "(Get-CimInstance Win32_VideoController).Name",
)
SYSCTL = "/usr/sbin/sysctl"
VISUAL_CPP = "Microsoft.VisualStudio.Component.VC.Tools.x86.x64"
COMPILER_BY_DISTRIBUTION = {
    "debian": "sudo apt install build-essential",
    "ubuntu": "sudo apt install build-essential",
    "fedora": "sudo dnf install gcc-c++ make",
    "rhel": "sudo dnf install gcc-c++ make",
    "arch": "sudo pacman -S base-devel",
    "suse": "sudo zypper install gcc-c++ make",
    "alpine": "sudo apk add build-base linux-headers",
}


class System:
    """Every question that is put to the operating system, so that tests can replay answers."""

    name = platform.system()
    architecture = platform.machine()

    def output(self, *command: str) -> str:
        return ask(*command)

    def read(self, pattern: str) -> str:
        """The text of all files that match a pattern below the root."""
        try:
            return "".join(path.read_text(errors="replace") for path in Path("/").glob(pattern))
        except OSError:
            return ""

    def has_program(self, name: str) -> bool:
        return shutil.which(name) is not None

    def has_library(self, name: str) -> bool:
        if sys.platform == "win32":
            return ctypes.util.find_library(name) is not None
        try:
            ctypes.CDLL(name)
        except OSError:
            return False
        return True


@dataclass(frozen=True)
class Nvidia:
    """An NVIDIA card with a working driver."""

    name: str
    capability: Version
    """Empty where the driver is too old to tell."""
    newest_cuda: Version
    """The newest that the driver runs."""
    runtimes: tuple[int, ...]
    """The major versions of CUDA whose libraries are installed. The wheels leave them out."""


@dataclass(frozen=True)
class Machine:
    """What decides which engine to install."""

    gpus: dict[str, str]
    """The GPU back ends worth trying, the best first, each with the card that it would drive."""
    nvidia: Nvidia | None
    processor: str
    """Differs between processors that cannot share a compiled engine."""
    lacks_avx2: bool
    missing_tools: dict[str, str]
    """For each back end that cannot be compiled here, what to install."""
    missing_runtime: str
    """What to install before a prebuilt engine can load."""
    warning: str


def inspect(system: System) -> Machine:
    nvidia = _nvidia(system)
    gpus = {"cuda": nvidia.name} if nvidia else {}
    if card := _vulkan_card(system):
        # Without CUDA's libraries, its far larger wheel is unlikely to load.
        cuda_first = nvidia and nvidia.runtimes
        gpus = gpus | {"vulkan": card} if cuda_first else {"vulkan": card} | gpus
    brand = warning = ""
    if system.name == "Darwin":
        brand = system.output(SYSCTL, "-n", "machdep.cpu.brand_string")
        # On Intel Macs, Metal can write garbage.
        if system.architecture == "arm64":
            gpus = {"metal": brand or "Apple silicon"}
        elif system.output(SYSCTL, "-n", "hw.optional.arm64") == "1":
            warning = (
                "This Python is built for Intel and runs under Rosetta. "
                "With an arm64 Python, lsp-llm uses the GPU and is many times faster."
            )
    listed = re.search(r"^(?:flags|Features)\s*:(.*)", system.read("proc/cpuinfo"), re.MULTILINE)
    flags = listed[1].split() if listed else []
    return Machine(
        gpus=gpus,
        nvidia=nvidia,
        processor=" ".join([system.architecture, brand or platform.processor(), *flags]),
        lacks_avx2="sse2" in flags and "avx2" not in flags,
        missing_tools=_missing_tools(system),
        missing_runtime=_missing_runtime(system),
        warning=warning,
    )


def _nvidia(system: System) -> Nvidia | None:
    driver = re.search(r"CUDA (?:UMD )?Version\s*: *(\d+\.\d+)", system.output("nvidia-smi"))
    if not driver:
        return None

    def of_first_card(field: str) -> str:
        rows = system.output("nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader")
        return rows.partition("\n")[0].strip()

    cublas = "cublas64_{}.dll" if system.name == "Windows" else "libcublas.so.{}"
    return Nvidia(
        name=of_first_card("name") or "NVIDIA GPU",
        capability=_version(of_first_card("compute_cap")),
        newest_cuda=_version(driver[1]),
        runtimes=tuple(major for major in CUDA_MAJORS if system.has_library(cublas.format(major))),
    )


def _version(text: str) -> Version:
    return tuple(map(int, text.split("."))) if re.fullmatch(r"\d+\.\d+", text) else ()


def _vulkan_card(system: System) -> str:
    """A card that Vulkan drives. Integrated graphics and software drivers do not count."""
    if system.name == "Windows" and system.has_library("vulkan-1.dll"):
        names = system.output(*WINDOWS_ADAPTERS).splitlines()
        return next((name.strip() for name in names if DISCRETE_CARD.search(name)), "")
    if system.name == "Linux" and system.has_library("libvulkan.so.1"):
        if summary := system.output("vulkaninfo", "--summary"):
            found = re.search(r"DISCRETE_GPU\s+deviceName\s*= (.*)", summary)
            return found[1].strip() if found else ""
        devices = "sys/class/drm/renderD*/device"
        amd_memory = max(map(int, system.read(f"{devices}/mem_info_vram_total").split()), default=0)
        if amd_memory >= CARD_MEMORY_BYTES or NVIDIA_VENDOR in system.read(f"{devices}/vendor"):
            return "graphics card"
    return ""


def _missing_runtime(system: System) -> str:
    """The wheels for Windows carry neither the C++ library nor OpenMP's."""
    if system.name != "Windows" or all(map(system.has_library, WINDOWS_RUNTIME)):
        return ""
    processor = "arm64" if system.architecture == "ARM64" else "x64"
    return f"Microsoft's C++ runtime (winget install Microsoft.VCRedist.2015+.{processor})"


def _missing_tools(system: System) -> dict[str, str]:
    needs = {
        "cpu": "",
        "metal": "" if system.name == "Darwin" else "macOS",
        "cuda": ""
        if system.has_program(os.environ.get("CUDACXX", "nvcc"))
        else "the CUDA toolkit (https://developer.nvidia.com/cuda-downloads)",
        "vulkan": ""
        if system.has_program("glslc")
        else "the Vulkan SDK (https://vulkan.lunarg.com)",
    }
    compiler = "" if _has_compiler(system) else f"a C++ compiler ({_compiler_advice(system)})"
    return {
        backend: " and ".join(filter(None, [compiler, toolkit]))
        for backend, toolkit in needs.items()
        if compiler or toolkit
    }


def _has_compiler(system: System) -> bool:
    if system.name == "Windows":
        programs = os.environ.get("PROGRAMFILES(X86)", r"C:\Program Files (x86)")
        vswhere = rf"{programs}\Microsoft Visual Studio\Installer\vswhere.exe"
        question = ("-products", "*", "-requires", VISUAL_CPP, "-property", "installationPath")
        named = os.environ.get("CXX", "cl")
        return system.has_program(named) or bool(system.output(vswhere, *question))
    if named := os.environ.get("CXX", ""):
        return bool(system.output(*shlex.split(named), "--version"))
    if system.name == "Darwin":
        # Without the tools, `c++` is a stub that opens a dialog.
        return bool(system.output("xcode-select", "--print-path"))
    return any(system.output(name, "--version") for name in ("c++", "g++", "clang++"))


def _compiler_advice(system: System) -> str:
    if system.name == "Windows":
        workload = "--passive --wait --add Microsoft.VisualStudio.Workload.VCTools"
        return (
            "winget install Microsoft.VisualStudio.2022.BuildTools "
            f'--override "{workload} --includeRecommended"'
        )
    if system.name == "Darwin":
        return "xcode-select --install"
    names = " ".join(re.findall(r"^ID(?:_LIKE)?=(.*)", system.read("etc/os-release"), re.MULTILINE))
    known = (command for name, command in COMPILER_BY_DISTRIBUTION.items() if name in names)
    return next(known, "your system's package of g++ or clang")
