#!/usr/bin/env python3
"""Finds few winners of rms_norm for 40 shapes, and times them beside the winners of 40 separate runs."""

import argparse
import itertools
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import autotune
import torch
from common import Config, command, words_of

SHAPES = [
    {"rows": rows, "columns": columns}
    for rows, columns in itertools.product(
        [1, 8, 32, 128, 512, 2048, 4096, 16384], [768, 2048, 4096, 5120, 8192]
    )
]
TUNE = ("tune", "rms_norm", "--set", "T=bfloat16")


def cold_ms(calls: list[Callable[[], None]], rounds: int = 40) -> list[float]:
    """The mean of the middle half of each, where each launch follows a flush of the L2 cache.

    A short launch is slower every second time. So a sample is the mean of two, and the turns follow no rhythm.
    """
    flush = torch.empty(2**28, dtype=torch.uint8, device="cuda")
    events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(17)]
    times: list[list[float]] = [[] for _ in calls]
    for index in random.sample(range(len(calls)), counts=[rounds] * len(calls), k=rounds * len(calls)):
        used = events[: random.randint(9, len(events))]
        for start, stop in used:
            flush.zero_()
            start.record()
            calls[index]()
            stop.record()
        torch.cuda.synchronize()
        each = [start.elapsed_time(stop) for start, stop in used]
        times[index] += [(first + second) / 2 for first, second in zip(each[1::2], each[2::2], strict=False)]
    return [statistics.mean(sorted(own)[len(own) // 4 : -len(own) // 4]) for own in times]


def loss_at(kernel: autotune.Kernel, shape: dict[str, int], chosen: Config, own: Config) -> float:
    x, residual, out, total = torch.randn(4, *shape.values(), device="cuda", dtype=torch.bfloat16)
    weight = torch.randn(shape["columns"], device="cuda", dtype=torch.bfloat16)

    def call_of(config: Config) -> Callable[[], None]:
        fixed = kernel.with_config(config)
        return lambda: fixed(*shape.values(), 1e-6, out, x, weight, residual, total)

    ours, theirs = cold_ms([call_of(chosen), call_of(own)])
    return ours / theirs - 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loss", default="3%")
    options = parser.parse_args()
    flags = [["--problem", words_of(shape, ",")] for shape in SHAPES]
    start = time.perf_counter()
    together = command(*TUNE, "--objective", f"loss={options.loss}", *itertools.chain(*flags))
    seconds = time.perf_counter() - start
    winners = {words_of(run["best"]["config"]) for run in together}
    print(
        f"{len(winners)} configurations in {seconds:.1f} s, with a loss of {max(run['loss'] for run in together):.1%} at most:",
        *winners,
        sep="\n  ",
        flush=True,
    )

    with tempfile.TemporaryDirectory() as folder:
        cache, start = Path(folder, "cache.db"), time.perf_counter()
        alone = [run for problem in flags for run in command(*TUNE, "--cache", cache, *problem)]
        apart = time.perf_counter() - start
        count = len({words_of(run["best"]["config"]) for run in alone})
        print(
            f"separate runs that share a cache: {count} configurations in {apart:.1f} s; together took {seconds / apart:.0%} of that"
        )
        kernel = autotune.Session(cache=cache).kernel("rms_norm", {"T": "bfloat16"})
        losses = [
            (loss_at(kernel, shape, ours["best"]["config"], own["best"]["config"]), words_of(shape))
            for shape, ours, own in zip(SHAPES, together, alone, strict=True)
        ]
    worst = ", ".join(f"{loss:+.1%} at {shape}" for loss, shape in sorted(losses)[:-5:-1])
    print(
        f"timed with PyTorch: a mean loss of {statistics.mean(loss for loss, _ in losses):+.1%}, and the largest are {worst}"
    )


if __name__ == "__main__":
    main()
