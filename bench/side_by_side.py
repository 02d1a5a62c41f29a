"""Times configurations of a workload in turns. It shares no code with autotune, so it can judge its winners."""

import json
import math
import shutil
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

Config = dict[str, int]

ROUNDS = 40
SIDE = 4096  # Of every workload's problem.
PADDED = SIDE + 20


def time_side_by_side(spec: Path, configs: list[Config]) -> list[float]:
    """The median milliseconds of each.

    It runs in a child, so that no context stays open during later runs.
    """
    command = [sys.executable, __file__, str(spec), json.dumps(configs)]
    times: list[float] = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return times


def build(source: str, name: str, config: Config, arch: str) -> tuple[bytes, str]:
    """The cubin and its kernel's symbol. Kernel Tuner compiles for sm_90a, which allows more static shared memory."""
    from cuda.bindings import nvrtc

    options = ["--std=c++17", f"-arch=sm_{arch.replace('90', '90a')}"]
    nvcc = shutil.which("nvcc")
    if not nvcc:
        raise SystemExit("nvcc is not on the PATH")
    include = Path(nvcc).resolve().parents[1] / "include"
    options += [f"-I{include}", f"-I{include / 'cccl'}"]
    options += [f"-D{macro}={value}" for macro, value in config.items()]
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"workload.cu", 0, [], [])
    nvrtc.nvrtcAddNameExpression(program, name.encode())
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])
    if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
        raise SystemExit(f"{name} does not compile with {config}")
    cubin = bytearray(nvrtc.nvrtcGetCUBINSize(program)[1])
    nvrtc.nvrtcGetCUBIN(program, cubin)
    return bytes(cubin), nvrtc.nvrtcGetLoweredName(program, name.encode())[1].decode()


def measure(spec: Path, configs: list[Config]) -> list[float]:
    import cupy

    kernel = json.loads(spec.read_text())["KernelSpecification"]
    source = (spec.parent / kernel["KernelFile"]).read_text()
    name = kernel["KernelName"]
    arguments = tuple(
        cupy.int32(argument["FillValue"])
        if argument["MemoryType"] == "Scalar"
        else cupy.random.random(PADDED * PADDED, dtype=cupy.float32)
        for argument in kernel["Arguments"]
    )
    launches: dict[str, Any] = {}

    arch = cupy.cuda.Device().compute_capability
    keys = list(dict.fromkeys(json.dumps(config) for config in configs))
    with ThreadPoolExecutor() as pool:
        binaries = list(pool.map(lambda key: build(source, name, json.loads(key), arch), keys))
    for key, (cubin, symbol) in zip(keys, binaries, strict=True):
        module = cupy.cuda.Module()
        module.load(cubin)
        config = json.loads(key)
        for argument, buffer in zip(kernel["Arguments"], arguments, strict=True):
            if argument.get("MemType") == "Constant":
                address, size = module.get_global_var(argument["Name"]), 4 * argument["Size"]
                cupy.cuda.runtime.memcpy(
                    address, buffer.data.ptr, size, cupy.cuda.runtime.memcpyDeviceToDevice
                )
        tiles = (math.prod(int(config.get(term, term)) for term in kernel[f"GridDiv{axis}"]) for axis in "XY")
        grid = tuple(math.ceil(SIDE / tile) for tile in tiles)
        block = (config["block_size_x"], config["block_size_y"])
        launches[key] = (module.get_function(symbol), grid, block)

    # Clearing this empties the L2, and takes long enough for the host to queue the launch behind it.
    flush = cupy.empty(1 << 30, dtype=cupy.uint8)
    start, stop = cupy.cuda.Event(), cupy.cuda.Event()
    times: dict[str, list[float]] = {key: [] for key in launches}
    for _ in range(ROUNDS):
        for key, (function, grid, block) in launches.items():
            flush.data.memset_async(0, flush.nbytes)
            start.record()
            function(grid, block, arguments)
            stop.record()
            stop.synchronize()
            times[key].append(cupy.cuda.get_elapsed_time(start, stop))
    return [statistics.median(times[json.dumps(config)]) for config in configs]


if __name__ == "__main__":
    print(json.dumps(measure(Path(sys.argv[1]), json.loads(sys.argv[2]))))
