#!/usr/bin/env python3
"""Tunes a T1 file with Kernel Tuner, from cold caches. It needs a GPU and `pip install 'kernel-tuner[cuda]'`.

The run is Kernel Tuner's default one: brute force, the backend that it picks, 7 launches a configuration and no
output check. With --guided SECONDS it is its best strategy in place of brute force, for that long.
"""

import argparse
import functools
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from side_by_side import Config

BEST_STRATEGY = "adaptive_tabu_greywolf"


@dataclass
class PeerRun:
    version: str
    backend: str
    device: str
    tried: int
    failed: int
    seconds: float  # Of the tuning call alone, without the start of Python and its imports.
    compile_seconds: float
    winner: Config
    winner_ms: float  # By its own timer, which leaves the L2 warm.
    leaders: list[tuple[float, Config]]  # Each new best, with the seconds at which it was found.

    def describe(self) -> str:
        return (
            f"Kernel Tuner {self.version} with {self.backend} on {self.device}, cold: {self.seconds:.2f} s "
            f"({self.compile_seconds:.2f} s compiling), {self.tried} configurations of which {self.failed} failed; "
            f"its winner {json.dumps(self.winner)}, {self.winner_ms:.4f} ms by its own timer"
        )


def cold_environment(folder: Path) -> dict[str, str]:
    """This process's environment, with the compile caches of the driver, NVRTC and CuPy in an empty folder."""
    return os.environ | {"CUDA_CACHE_PATH": str(folder / "cuda"), "CUPY_CACHE_DIR": str(folder / "cupy")}


def run_peer(spec: Path, guided_seconds: float | None = None) -> PeerRun:
    """Runs in a child, so that the caches are chosen before CUDA starts and no context outlives the run."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        result = folder / "result.json"
        command = [sys.executable, str(Path(__file__).resolve()), str(spec.resolve()), "--child", str(result)]
        if guided_seconds:
            command += ["--guided", str(guided_seconds)]
        if subprocess.run(command, cwd=folder, env=cold_environment(folder), stdout=sys.stderr).returncode:
            raise SystemExit(f"Kernel Tuner failed on {spec}")
        return PeerRun(**json.loads(result.read_text()))


def repair_launch_check() -> None:
    """Makes a refused launch count as a failure.

    cuda-python returns a launch's status in a tuple of one, and Kernel Tuner 1.5.0 checks only bare statuses. A
    variant with too many registers is therefore timed without having run, and wins. Once the status is unwrapped,
    Kernel Tuner's own handling skips that variant.
    """
    from kernel_tuner.backends import nvcuda

    check = nvcuda.cuda_error_check

    def check_unwrapped(status: Any) -> None:
        from_driver = isinstance(status, tuple) and isinstance(status[0], nvcuda.driver.CUresult)
        check(status[0] if from_driver else status)

    nvcuda.cuda_error_check = check_unwrapped


def allow_cub() -> None:
    """Passes the options that CUB needs, since Kernel Tuner does not read those of a T1 file."""
    from kernel_tuner import interface
    from kernel_tuner.backends import nvcuda

    options = ["--std=c++17", f"-I{nvcuda.find_cuda_home()}/include/cccl"]
    interface.tune_kernel = functools.partial(interface.tune_kernel, compiler_options=options)


def tune(spec: Path, guided_seconds: float | None) -> PeerRun:
    # Kernel Tuner imports PyTorch wherever it is installed, which is slow, and needs it only for tensor arguments.
    sys.modules["torch"] = None  # type: ignore[assignment]
    import kernel_tuner

    repair_launch_check()
    if "<cub/" in spec.with_suffix(".cu").read_text():
        allow_cub()
    backend = kernel_tuner.core._select_default_cuda_backend()
    search = (
        {"strategy": BEST_STRATEGY, "strategy_options": {"time_limit": guided_seconds, "max_fevals": 10**6}}
        if guided_seconds
        else {"strategy": "brute_force"}
    )
    start = time.time()
    # With no cache file named, it neither reads nor writes one.
    results, environment = kernel_tuner.tune_kernel_T1(spec, device=0, output_T4=False, **search)
    seconds = time.time() - start

    best = environment["best_config"]
    if "__error__" in best:
        raise SystemExit("no configuration ran")
    parameters = json.loads(spec.read_text())["ConfigurationSpace"]["TuningParameters"]

    def config_of(result: dict[str, Any]) -> Config:
        return {parameter["Name"]: int(result[parameter["Name"]]) for parameter in parameters}

    leaders, least = [], math.inf
    for result in results:
        if "__error__" not in result and result["time"] < least:
            least = result["time"]
            leaders.append(
                (datetime.fromisoformat(result["timestamp"]).timestamp() - start, config_of(result))
            )
    return PeerRun(
        version=kernel_tuner.__version__,
        backend=backend.__module__.rpartition(".")[2],
        device=environment["device_name"],
        tried=len(results),
        failed=sum("__error__" in result for result in results),
        seconds=seconds,
        compile_seconds=sum(result["compile_time"] for result in results) / 1000,
        winner=config_of(best),
        winner_ms=float(best["time"]),
        leaders=leaders,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spec", type=Path, help="a T1 file, such as bench/workloads/stencil.json")
    parser.add_argument("--guided", type=float, metavar="SECONDS", help="run its best strategy for this long")
    parser.add_argument("--child", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.spec.is_file():
        parser.error(f"{options.spec} is not a file")
    if options.child:
        options.child.write_text(json.dumps(asdict(tune(options.spec, options.guided))))
    else:
        print(run_peer(options.spec, options.guided).describe())


if __name__ == "__main__":
    main()
