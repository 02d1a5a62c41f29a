#!/usr/bin/env python3
"""Compares the times of the meters with those of a loop, a graph and a cold launch made with CuPy."""

import statistics
import tempfile
from collections.abc import Callable

import cupy
from common import SCALE, Config, command, words_of

PROBLEMS = [{"n": 2**19, "rounds": 1}, {"n": 10 * 2**20, "rounds": 1}, {"n": 2**24, "rounds": 4000}]
RIVALRIES = [{"n": 5 * 2**20, "rounds": 1}]
HOLD = 'extern "C" __global__ void hold(long long cycles) { for (cycles += clock64(); clock64() < cycles;); }'


class Timer:
    """Shares no code with autotune. A kernel that spins gives the host the time to queue what is timed."""

    def __init__(self, problem: dict[str, int], config: Config) -> None:
        options = ("--std=c++17", *(f"-D{name}={value}" for name, value in config.items()))
        kernel = cupy.RawKernel(SCALE.with_suffix(".cu").read_text(), "scale", options)
        x, y = (cupy.random.random(problem["n"], dtype="f4") for _ in range(2))
        arguments = (cupy.int32(problem["n"]), cupy.int32(problem["rounds"]), x, y)
        grid = -(problem["n"] // -(config["BLOCK"] * config["ITEMS"]))
        self.launch: Callable[[], object] = lambda: kernel((grid,), (config["BLOCK"],), arguments)
        self.count = 20 if problem["rounds"] > 1 else 500
        self._hold = cupy.RawKernel(HOLD, "hold")

    def _microseconds(self, work: Callable[[], object], cycles: int, before: Callable[[], object]) -> float:
        start, stop = cupy.cuda.Event(), cupy.cuda.Event()
        before()
        self._hold((1,), (1,), (cupy.int64(cycles),))
        start.record()
        work()
        stop.record()
        stop.synchronize()
        return float(1e3 * cupy.cuda.get_elapsed_time(start, stop))

    def _loop(self) -> None:
        for _ in range(self.count):
            self.launch()

    def warm(self) -> float:
        return (
            statistics.median(self._microseconds(self._loop, 30_000_000, self.launch) for _ in range(5))
            / self.count
        )

    def graph(self) -> float:
        self.launch()
        with cupy.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture()
            self._loop()
            graph = stream.end_capture()
        return (
            statistics.median(self._microseconds(graph.launch, 2_000_000, graph.launch) for _ in range(5))
            / self.count
        )

    def cold(self) -> float:
        flush = cupy.empty(2 * cupy.cuda.Device().attributes["L2CacheSize"], "u1")
        return statistics.median(
            self._microseconds(self.launch, 200_000, lambda: flush.data.memset_async(0, flush.nbytes))
            for _ in range(1000)
        )


def winners(meter: str, problems: list[dict[str, int]], cache: str) -> list[tuple[Config, float]]:
    flags = [word for problem in problems for word in ("--problem", words_of(problem, ","))]
    runs = command("tune", SCALE, "--objective", meter, "--strategy", "exhaustive", "--cache", cache, *flags)
    return [(run["best"]["config"], 1e3 * run["best"]["time_ms"]) for run in runs]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        found = {
            meter: winners(meter, PROBLEMS + RIVALRIES, f"{folder}/cache.db")
            for meter in ("cold", "warm", "graph")
        }
    for index, problem in enumerate(PROBLEMS):
        for meter in ("warm", "graph"):
            config, ours = found[meter][index]
            theirs = getattr(Timer(problem, config), meter)()
            print(
                f"{words_of(problem)}, {meter}: {ours:.3f} us, and {theirs:.3f} us with CuPy: {ours / theirs - 1:+.1%}"
            )
    for index, problem in enumerate(RIVALRIES, len(PROBLEMS)):
        for meter in ("cold", "graph"):
            timer = Timer(problem, config := found[meter][index][0])
            print(
                f"{words_of(problem)}, the {meter} winner {words_of(config)}: {timer.cold():.2f} us cold, {timer.graph():.2f} us in a graph"
            )


if __name__ == "__main__":
    main()
