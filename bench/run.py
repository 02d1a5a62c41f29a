#!/usr/bin/env python3
"""Prints the figures of docs/performance.md. It needs a GPU, and CuPy as an independent timer."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from peer import PeerRun, cold_environment, run_peer
from side_by_side import Config, time_side_by_side

HERE = Path(__file__).resolve().parent
WORKLOADS = ("stencil", "blur", "matmul")
# Too large to try in full. These are the winners of far longer searches, which docs/performance.md describes.
BEST_KNOWN: dict[str, Config] = json.loads((HERE / "workloads" / "best_known.json").read_text())
PEER_SECONDS = 100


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


def keep(folder: Path | None, name: str, value: dict[str, Any]) -> None:
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.json").write_text(json.dumps(value))


def describe_time(runs: list[Run], peer_seconds: float | None) -> str:
    seconds = [run.seconds for run in runs]
    median = statistics.median(seconds)
    ratio = f", {peer_seconds / median:.1f}x sooner than Kernel Tuner" if peer_seconds else ""
    return f"median {median:.2f} s of {len(runs)} ({min(seconds):.2f} to {max(seconds):.2f}){ratio}"


def winners(runs: list[Run]) -> list[Config]:
    return [run.result["best"]["config"] for run in runs]


def within(time_ms: float, best_ms: float) -> bool:
    return time_ms <= 1.02 * best_ms


def plain_runs(programs: Path, spec: Path, seeds: int, kept: Path | None) -> list[Run]:
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(seeds):
            runs.append(tune(programs, spec, Path(folder) / f"{seed}.db", "--seed", str(seed)))
            keep(kept, f"{spec.stem}-{seed}", runs[-1].result)
    return runs


def print_plain_runs(runs: list[Run], times: list[float], best_ms: float, peer_seconds: float | None) -> None:
    trials = statistics.median(len(run.result["trials"]) for run in runs)
    print(f"  plain: {describe_time(runs, peer_seconds)}, {trials:.0f} trials")
    print(
        f"  its winners: {sum(within(one, best_ms) for one in times)} of {len(times)} within 2% of {best_ms:.4f} ms"
    )
    gaps = (
        f"{run.seconds:.2f} s {100 * (one / best_ms - 1):+.1f}%" for run, one in zip(runs, times, strict=True)
    )
    print(f"  its runs: {', '.join(gaps)}")
    print(f"  peak memory of any one process: {max(run.peak_mb for run in runs):.0f} MB", flush=True)


def run_peers(parts: list[str]) -> dict[str, PeerRun]:
    """Three runs go side by side, since each takes one core and leaves the GPU mostly idle."""

    def one(name: str) -> PeerRun:
        return run_peer(HERE / "workloads" / f"{name}.json", PEER_SECONDS if name in BEST_KNOWN else None)

    peers: dict[str, PeerRun] = {}
    for group in (BEST_KNOWN, WORKLOADS):
        names = [name for name in group if name in parts]
        with ThreadPoolExecutor() as pool:
            peers.update(zip(names, pool.map(one, names), strict=True))
    return peers


def measure_small(programs: Path, name: str, seeds: int, peer: PeerRun | None, kept: Path | None) -> None:
    """Beside an exhaustive search, and Kernel Tuner's default run."""
    spec = HERE / "workloads" / f"{name}.json"
    with tempfile.TemporaryDirectory() as folder:
        whole, again = (
            tune(programs, spec, Path(folder) / "cache.db", "--strategy", "exhaustive") for _ in range(2)
        )
    keep(kept, f"{name}-exhaustive", whole.result)
    runs = plain_runs(programs, spec, seeds, kept)
    times = time_side_by_side(spec, winners([*runs, whole]) + ([peer.winner] if peer else []))
    print(f"{name} on {whole.result['device']}, {len(whole.result['trials'])} configurations")
    if peer:
        print(f"  {peer.describe()}; {times[-1]:.4f} ms beside ours")
    print(f"  exhaustive: {describe_time([whole], peer.seconds if peer else None)}")
    print(
        f"  again: {again.seconds:.2f} s, cached {again.result['cached']}, compiled {again.result['compiled']}"
    )
    print_plain_runs(runs, times[:seeds], min(times), peer.seconds if peer else None)


def measure_large(programs: Path, name: str, seeds: int, peer: PeerRun | None, kept: Path | None) -> None:
    """Beside the best known, and the time that Kernel Tuner's best strategy needs to come within 2% of ours."""
    spec = HERE / "workloads" / f"{name}.json"
    leaders = peer.leaders if peer else []
    runs = plain_runs(programs, spec, seeds, kept)
    times = time_side_by_side(spec, [*winners(runs), BEST_KNOWN[name], *(config for _, config in leaders)])
    print(f"{name} on {runs[0].result['device']}; the best known takes {times[seeds]:.4f} ms")
    needed = None
    if peer:
        ours = statistics.median(times[:seeds])
        near = [at for (at, _), one in zip(leaders, times[seeds + 1 :], strict=True) if within(one, ours)]
        needed = min([*near, PEER_SECONDS])
        print(f"  {peer.describe()}; {times[-1]:.4f} ms beside ours")
        print(f"  it came within 2% after {needed:.1f} s" if near else "  it never came within 2%")
    print_plain_runs(runs, times[:seeds], min(times), needed)


def measure_headers(programs: Path) -> None:
    """The CPU time that each of 64 variants of a CUB kernel takes, in all processes. It needs no GPU."""
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--arch", "sm_90", "--all", "--json", "--cache", f"{folder}/cache.db"]
        before = os.times()
        output = subprocess.check_output([programs / "autotune", "compile", HERE / "cub_sums.toml", *flags])
        after = os.times()
    seconds = after.children_user + after.children_system - before.children_user - before.children_system
    count = len(json.loads(output)["variants"])
    print(
        f"CUB: {seconds / count:.3f} s of CPU time for each of {count} variants, with the precompiled header"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        help=f"any of {', '.join([*WORKLOADS, *BEST_KNOWN])}, cub, launch, host and tests (default: all)",
    )
    parser.add_argument("--bin", type=Path, default=HERE.parent / "build/bin", help="where the programs are")
    parser.add_argument(
        "--seeds", type=int, default=10, help="plain runs of each workload, from empty caches"
    )
    parser.add_argument(
        "--peer", action="store_true", help="also tune each workload once with Kernel Tuner, and give ratios"
    )
    parser.add_argument("--keep", type=Path, help="a folder for the results of each run, to study a miss")
    options = parser.parse_args()
    parts = options.parts or [*WORKLOADS, *BEST_KNOWN, "cub", "launch", "host", "tests"]
    peers = run_peers(parts) if options.peer else {}
    for name, peer in peers.items():
        keep(options.keep, f"{name}-peer", asdict(peer))
    for part in parts:
        if part in WORKLOADS:
            measure_small(options.bin, part, options.seeds, peers.get(part), options.keep)
        elif part in BEST_KNOWN:
            measure_large(options.bin, part, options.seeds, peers.get(part), options.keep)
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
