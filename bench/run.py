#!/usr/bin/env python3
"""Prints the figures of docs/performance.md. It needs a GPU, and CuPy as an independent timer."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from peer import PeerRun, cold_environment, run_peer
from side_by_side import Config, time_side_by_side

HERE = Path(__file__).resolve().parent
WORKLOADS = ("stencil", "blur", "matmul")


@dataclass
class Run:
    seconds: float
    peak_mb: float  # Of the largest process, be it the main one or a worker.
    result: dict[str, Any]


def tune(programs: Path, spec: Path, cache: Path, *flags: str) -> Run:
    command = [str(programs / "autotune"), "tune", str(spec), "--json", "--cache", str(cache), *flags]
    with tempfile.TemporaryFile() as output, tempfile.TemporaryDirectory() as folder:
        environment = cold_environment(Path(folder))
        start = time.perf_counter()
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status != 0:
            raise SystemExit(f"failed: {' '.join(command)}")
        output.seek(0)
        return Run(seconds, usage.ru_maxrss / 1024, json.load(output))


def describe_time(runs: list[Run], peer: PeerRun | None) -> str:
    seconds = [run.seconds for run in runs]
    median = statistics.median(seconds)
    ratio = (
        f", {peer.seconds / median:.1f}x sooner than Kernel Tuner (slowest run {peer.seconds / max(seconds):.1f}x)"
        if peer
        else ""
    )
    return f"median {median:.2f} s of {len(runs)} ({min(seconds):.2f} to {max(seconds):.2f}){ratio}"


def winners(runs: list[Run]) -> list[Config]:
    return [run.result["best"]["config"] for run in runs]


def measure_workload(programs: Path, name: str, count: int, guided_count: int, with_peer: bool) -> None:
    spec = HERE / "workloads" / f"{name}.json"
    peer = run_peer(spec) if with_peer else None
    if peer:
        print(f"{name} by {peer.describe()}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        caches = [Path(folder) / f"{i}.db" for i in range(count)]
        runs = [tune(programs, spec, cache, "--strategy", "exhaustive") for cache in caches]
        again = tune(programs, spec, caches[0], "--strategy", "exhaustive")
        guided = [
            tune(programs, spec, Path(folder) / f"g{i}.db", "--seed", str(i)) for i in range(guided_count)
        ]
    all_times = time_side_by_side(spec, winners(runs) + winners(guided) + ([peer.winner] if peer else []))
    times, guided_times = all_times[:count], all_times[count : count + guided_count]
    print(f"{name} on {runs[0].result['device']}, {len(runs[0].result['trials'])} configurations")
    print(f"  exhaustive, cold: {describe_time(runs, peer)}")
    print(
        f"  its winners, side by side: {min(times):.4f} ms, within {100 * (max(times) / min(times) - 1):.2f}%"
    )
    if peer:
        gap = 100 * (all_times[-1] / statistics.median(times) - 1)
        print(f"  Kernel Tuner's winner beside them: {all_times[-1]:.4f} ms, {gap:+.1f}%")
    print(
        f"  second run: {again.seconds:.2f} s, cached {again.result['cached']}, compiled {again.result['compiled']}"
    )
    if guided:
        gaps = [100 * (time_ms / statistics.median(times) - 1) for time_ms in guided_times]
        trials = statistics.median(len(run.result["trials"]) for run in guided)
        print(f"  auto, cold: {describe_time(guided, peer)}, {trials:.0f} trials")
        print(
            f"  its winners: {sum(gap <= 2 for gap in gaps)} of {len(gaps)} within 2%, the worst {max(gaps):.1f}% slower"
        )
        print(
            "  its runs:",
            ", ".join(f"{run.seconds:.2f} s {gap:+.1f}%" for run, gap in zip(guided, gaps, strict=True)),
        )
    print(f"  peak memory of any one process: {max(run.peak_mb for run in runs):.0f} MB", flush=True)


def measure_headers(programs: Path) -> None:
    """What each variant of a kernel that includes CUB takes in one compiler. It needs no GPU."""
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--arch", "sm_90", "--all", "--jobs", "1", "--json", "--cache", f"{folder}/cache.db"]
        output = subprocess.check_output([programs / "autotune", "compile", HERE / "cub_sums.toml", *flags])
    first, *rest = (variant["compile_ms"] / 1e3 for variant in json.loads(output)["variants"])
    print(
        f"CUB: {first:.2f} s for the first variant, then a median of {statistics.median(rest):.3f} s",
        f"({min(rest):.3f} to {max(rest):.3f}) for {len(rest)} more",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help=f"any of {', '.join(WORKLOADS)}, cub, launch, host and tests (default: all)"
    )
    parser.add_argument("--bin", type=Path, default=HERE.parent / "build/bin", help="where the programs are")
    parser.add_argument("--runs", type=int, default=5, help="cold exhaustive runs of each workload")
    parser.add_argument(
        "--guided-runs", type=int, default=10, help="cold runs of the default strategy, by seed"
    )
    parser.add_argument(
        "--peer", action="store_true", help="also tune each workload once with Kernel Tuner, and give ratios"
    )
    options = parser.parse_args()
    for part in options.parts or [*WORKLOADS, "cub", "launch", "host", "tests"]:
        if part in WORKLOADS:
            measure_workload(options.bin, part, options.runs, options.guided_runs, options.peer)
        elif part == "cub":
            measure_headers(options.bin)
        elif part == "launch":
            subprocess.run([options.bin / "autotune_launch_bench"], check=True)
        elif part == "host":
            subprocess.run([options.bin / "autotune_bench"], check=True)
        elif part == "tests":
            subprocess.run([options.bin / "autotune_gpu_tests", "--gtest_brief=1"], check=True)
        else:
            parser.error(f"unknown part {part}")


if __name__ == "__main__":
    main()
