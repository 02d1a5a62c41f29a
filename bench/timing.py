"""What the benchmarks of the bundled kernels share. Needs the Python package, PyTorch and Triton."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from triton.testing import do_bench

Call = Callable[[], Any]


def median_ms(*calls: Call, rounds: int = 3) -> list[float]:
    """Each launch follows a flush of the L2 cache. The calls take turns, so that a drift touches all alike."""
    times = [
        [do_bench(call, warmup=10, rep=40, return_mode="median") for call in calls] for _ in range(rounds)
    ]
    return [statistics.median(of_one) for of_one in zip(*times, strict=True)]


def tune(name: str, cache: Path, *flags: str) -> tuple[float, dict[str, Any]]:
    """The seconds that a plain `autotune tune` takes, and its result."""
    command = [sys.executable, "-m", "autotune", "tune", name, "--json", "--cache", str(cache), *flags]
    start = time.perf_counter()
    output = subprocess.check_output(command)
    return time.perf_counter() - start, json.loads(output)


def describe(seconds: float, result: dict[str, Any]) -> str:
    config = " ".join(f"{key}={value}" for key, value in result["best"]["config"].items())
    return f"tuned in {seconds:.1f} s, {len(result['trials'])} trials: {config}"
