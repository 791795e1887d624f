"""What real Macs answered, as their users published it. Only the values that we read are kept.

A value that is absent here is treated as unknown to that Mac, though its source may just omit it.
"""

from dataclasses import dataclass

ARCHSPEC = "https://github.com/archspec/archspec-json/blob"


@dataclass(frozen=True)
class Mac:
    source: str
    architecture: str
    """What `platform.machine()` gives on such a Mac. This one is not from the source."""
    sysctl: dict


M1_ON_MACOS_11 = Mac(
    "https://github.com/seanmonstar/num_cpus/issues/104",
    "arm64",
    {"hw.physicalcpu": 8, "hw.logicalcpu": 8},
)
M1_PRO = Mac(
    "https://github.com/klauspost/cpuid/pull/105",
    "arm64",
    {"hw.physicalcpu": 10, "hw.perflevel0.physicalcpu": 8, "hw.perflevel1.physicalcpu": 2},
)
M4_MAX = Mac(
    f"{ARCHSPEC}/e66bda84155a2ac23672fafceccd752fdb2390a6/tests/targets/darwin-sequoia-m4",
    "arm64",
    {
        "machdep.cpu.brand_string": "Apple M4 Max",
        "hw.memsize": 68719476736,
        "hw.perflevel0.physicalcpu": 12,
        "hw.perflevel0.name": "Performance",
        "hw.perflevel1.physicalcpu": 4,
        "hw.perflevel1.name": "Efficiency",
        "hw.optional.arm.FEAT_DotProd": 1,
        "hw.optional.arm64": 1,
    },
)
M5_PRO = Mac(
    "https://github.com/DijanU/speedup/blob/0f96090d2647f0b86ab54f3c680a5ef73f5e262f"
    "/evidencia_lab12.md",
    "arm64",
    {
        "machdep.cpu.brand_string": "Apple M5 Pro",
        "hw.memsize": 25769803776,
        "hw.perflevel0.physicalcpu": 5,
        "hw.perflevel0.name": "Super",
        "hw.perflevel1.physicalcpu": 10,
        "hw.perflevel1.name": "Performance",
    },
)
M1_UNDER_ROSETTA = Mac(
    f"{ARCHSPEC}/5b82325012dc90657f39322b51cee6c4f88a8ab3/tests/targets/rossetta2-monterey-core2",
    "x86_64",
    {
        "machdep.cpu.brand_string": "Apple M1",
        "hw.memsize": 17179869184,
        "hw.perflevel0.physicalcpu": 4,
        "hw.perflevel0.name": "Performance",
        "hw.perflevel1.physicalcpu": 4,
        "hw.perflevel1.name": "Efficiency",
        "hw.optional.arm.FEAT_DotProd": 1,
        "hw.optional.arm64": 1,
        "hw.optional.avx2_0": 0,
        "hw.optional.avx512f": 0,
    },
)
XEON_W = Mac(
    "https://github.com/google/cpu_features/pull/153",
    "x86_64",
    {
        "machdep.cpu.brand_string": "Intel(R) Xeon(R) W-2150B CPU @ 3.00GHz",
        "hw.optional.avx512f": 1,
    },
)
INTEL_WITH_AVX2 = Mac(
    "https://github.com/bioconda/bioconda-recipes/pull/27047",
    "x86_64",
    {"hw.optional.avx2_0": 1, "hw.optional.avx512f": 0},
)
MOSTLY_FREE = Mac(
    "https://github.com/accretional/sysctl/blob/117e01b70a5dc159a790c2e758f2d375de1ac833"
    "/macos-sysctl-inventory/kern-memory-status/README.md",
    "arm64",
    {"kern.memorystatus_level": 80},
)
