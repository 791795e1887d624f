"""Which of a processor's cores are efficiency cores, as Linux and Windows tell it."""

import ctypes
import struct
import sys
from collections.abc import Callable, Iterable

LITTLE_BELOW = 0.7
"""Of the largest capacity. ARM's middle cores, and AMD's dense ones, lie above it."""
_CORE_RECORD = struct.Struct("<4xIxB22xQH")
"""Of a SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX: size, efficiency class, CPU mask and group."""
_RELATION_PROCESSOR_CORE = 0
_GROUP_SIZE = 64


def linux_efficiency_cpus(cpus: Iterable[int], read: Callable[[str], str]) -> set[int]:
    """`read` gives a file under /sys/devices. Intel lists them, and others state capacities."""
    if listed := read("cpu_atom/cpus"):
        ranges = (part.split("-") for part in listed.split(","))
        return {cpu for ends in ranges for cpu in range(int(ends[0]), int(ends[-1]) + 1)}
    capacities = {cpu: int(read(f"system/cpu/cpu{cpu}/cpu_capacity") or 0) for cpu in cpus}
    least = LITTLE_BELOW * max(capacities.values(), default=0)
    return {cpu for cpu, capacity in capacities.items() if capacity < least}


def windows_performance_cores(records: bytes) -> list[set[int]]:
    """The logical CPUs of each core of the highest class."""
    cores: list[tuple[int, set[int]]] = []
    while len(records) >= _CORE_RECORD.size:
        size, kind, mask, group = _CORE_RECORD.unpack_from(records)
        cores.append((kind, {group * _GROUP_SIZE + n for n in range(_GROUP_SIZE) if mask >> n & 1}))
        records = records[max(size, _CORE_RECORD.size) :]
    highest = max((kind for kind, _ in cores), default=0)
    return [cpus for kind, cpus in cores if kind == highest]


def windows_core_records() -> bytes:
    """What GetLogicalProcessorInformationEx says of the cores. Empty if it says nothing."""
    if sys.platform == "win32":
        ask, size = ctypes.windll.kernel32.GetLogicalProcessorInformationEx, ctypes.c_uint32()
        ask(_RELATION_PROCESSOR_CORE, None, ctypes.byref(size))
        records = ctypes.create_string_buffer(size.value)
        if ask(_RELATION_PROCESSOR_CORE, records, ctypes.byref(size)):
            return records.raw
    return b""
