"""scikit-build-core, with cuda.h and nvrtc.h from NVIDIA's wheels on a machine that has no toolkit.

The wheels are 90 MB, so they are not listed as requirements of every build.
"""

import os
import sys
from pathlib import Path
from typing import Any

from scikit_build_core import build


def _has_headers(root: str | Path) -> bool:
    return all(Path(root, "include", name).is_file() for name in ("cuda.h", "nvrtc.h"))


def _has_toolkit() -> bool:
    roots = [os.getenv("CUDA_HOME"), os.getenv("CUDA_PATH"), "/usr/local/cuda", "/opt/cuda", "/usr"]
    return any(root and _has_headers(root) for root in roots)


def get_requires_for_build_wheel(config_settings: Any = None) -> list[str]:
    wheels = [] if _has_toolkit() else ["nvidia-cuda-nvrtc==13.0.*", "nvidia-cuda-runtime==13.0.*"]
    return [*build.get_requires_for_build_wheel(config_settings), *wheels]


get_requires_for_build_editable = get_requires_for_build_wheel


def __getattr__(hook: str) -> Any:
    """Every other hook is scikit-build-core's own, which finds the wheels' headers through CUDA_HOME."""
    for root in (Path(folder, "nvidia/cu13") for folder in sys.path):
        if _has_headers(root) and not _has_toolkit():
            os.environ["CUDA_HOME"] = str(root)
    return getattr(build, hook)
