#!/usr/bin/env python3
"""Compares the times of the meters with those of a loop, a graph and a cold launch made with CuPy."""

import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cupy
import numpy
from common import SCALE, Config, command, words_of

PROBLEMS = [{"n": 2**19, "rounds": 1}, {"n": 10 * 2**20, "rounds": 1}, {"n": 2**24, "rounds": 4000}]
WALK = SCALE.with_name("walk.toml")
HOLD = 'extern "C" __global__ void hold(long long cycles) { for (cycles += clock64(); clock64() < cycles;); }'


class Timer:
    """Shares no code with autotune. A kernel that spins gives the host the time to queue what is timed."""

    def __init__(self, launch: Callable[[], object], count: int = 500) -> None:
        self.launch = launch
        self.count = count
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


def kernel_of(spec: Path, config: Config) -> Any:
    options = ("--std=c++17", *(f"-D{name}={value}" for name, value in config.items()))
    return cupy.RawKernel(spec.with_suffix(".cu").read_text(), spec.stem, options)


def scale_timer(problem: dict[str, int], config: Config) -> Timer:
    kernel = kernel_of(SCALE, config)
    x, y = (cupy.random.random(problem["n"], dtype="f4") for _ in range(2))
    arguments = (cupy.int32(problem["n"]), cupy.int32(problem["rounds"]), x, y)
    grid = -(problem["n"] // -(config["BLOCK"] * config["ITEMS"]))
    return Timer(lambda: kernel((grid,), (config["BLOCK"],), arguments), 20 if problem["rounds"] > 1 else 500)


def walk_timer(n: int, config: Config) -> Timer:
    kernel = kernel_of(WALK, config)
    links = cupy.asarray(numpy.random.default_rng(0).integers(0, n, n, dtype="i4"))
    arguments = (cupy.int32(n), links, cupy.empty(128 * 32, "i4"))
    return Timer(lambda: kernel((128,), (256,), arguments))


def compare_times() -> None:
    flags = [word for problem in PROBLEMS for word in ("--problem", words_of(problem, ","))]
    with tempfile.TemporaryDirectory() as folder:
        flags += ["--strategy", "exhaustive", "--cache", f"{folder}/cache.db"]
        found = {meter: command("tune", SCALE, "--objective", meter, *flags) for meter in ("warm", "graph")}
    for index, problem in enumerate(PROBLEMS):
        for meter, runs in found.items():
            best = runs[index]["best"]
            ours, theirs = 1e3 * best["time_ms"], getattr(scale_timer(problem, best["config"]), meter)()
            print(
                f"{words_of(problem)}, {meter}: {ours:.3f} us, and {theirs:.3f} us with CuPy: {ours / theirs - 1:+.1%}"
            )


def compare_winners() -> None:
    runs = {meter: command("tune", WALK, "--objective", meter)[0] for meter in ("cold", "graph")}
    for meter, run in runs.items():
        timer = walk_timer(run["problem"]["n"], config := run["best"]["config"])
        print(
            f"walk, the {meter} winner {words_of(config)}: {timer.cold():.2f} us cold, {timer.graph():.2f} us in a graph"
        )


if __name__ == "__main__":
    compare_times()
    compare_winners()
