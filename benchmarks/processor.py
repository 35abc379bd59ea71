"""Names the processor that a figure was measured on."""

import platform
from pathlib import Path


def processor_name() -> str:
    """A virtual machine often gives only the brand, so Linux's family and model are added."""
    if platform.system() != "Linux":
        return platform.processor()
    pairs = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    told = {key.strip(): value.strip() for key, _, value in pairs}
    details = [f"{key} {told[key]}" for key in ("cpu family", "model") if key in told]
    details += [flag for flag in ("avx2", "avx512f") if flag in told.get("flags", "").split()]
    return ", ".join([told.get("model name", platform.machine()), *details])
