"""Times configurations of a workload in turns. It shares no code with autotune, so it can judge its winners."""

import json
import math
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
    """The median milliseconds of each, or infinity for one that does not compile here.

    It runs in a child, so that no context stays open during later runs.
    """
    command = [sys.executable, __file__, str(spec), json.dumps(configs)]
    times: list[float] = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return times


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

    def build(key: str) -> Any:
        macros = (f"-D{macro}={value}" for macro, value in json.loads(key).items())
        module = cupy.RawModule(code=source, options=("--std=c++17", *macros), name_expressions=[name])
        try:
            module.compile()
        except cupy.cuda.compiler.CompileException as error:
            # Kernel Tuner compiles for sm_90a, which allows more static shared memory than CuPy's sm_90.
            print(f"  not timed: {key}: {str(error).splitlines()[0]}", file=sys.stderr)
            return None
        return module

    keys = list(dict.fromkeys(json.dumps(config) for config in configs))
    with ThreadPoolExecutor() as pool:
        modules = list(pool.map(build, keys))
    for key, module in zip(keys, modules, strict=True):
        if module is None:
            continue
        config = json.loads(key)
        for argument, buffer in zip(kernel["Arguments"], arguments, strict=True):
            if argument.get("MemType") == "Constant":
                module.get_global(argument["Name"]).copy_from_device(buffer.data, 4 * argument["Size"])
        tiles = (math.prod(int(config.get(term, term)) for term in kernel[f"GridDiv{axis}"]) for axis in "XY")
        grid = tuple(math.ceil(SIDE / tile) for tile in tiles)
        block = (config["block_size_x"], config["block_size_y"])
        launches[key] = (module.get_function(name), grid, block)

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
    return [statistics.median(times.get(json.dumps(config), [math.inf])) for config in configs]


if __name__ == "__main__":
    print(json.dumps(measure(Path(sys.argv[1]), json.loads(sys.argv[2]))))
