#!/usr/bin/env python3
"""Prints how well the search finds the best, and what it and a large space cost. It needs no GPU."""

import argparse
import itertools
import json
import math
import os
import random
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PRIOR_AND_TARGET = (
    ("convolution_A100", "convolution_A4000"),
    ("convolution_A4000", "convolution_A100"),
    ("convolution_MI250X", "convolution_W7800"),
    ("convolution_A4000", "convolution_MI250X"),
    ("gemm_RTX2080Ti", "gemm_RTX3090"),
    ("gemm_RTX3090", "gemm_RTX2080Ti"),
    ("dedispersion_MI250X", "dedispersion_W6600"),
)


@dataclass
class Run:
    seconds: float
    peak_mb: float  # Never below this script's own, from which the program is forked.
    result: dict[str, Any]


def run(program: Path, *arguments: object) -> Run:
    command = [str(program), *map(str, arguments), "--json"]
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status != 0:
            raise SystemExit(f"failed: {' '.join(command)}")
        output.seek(0)
        return Run(seconds, usage.ru_maxrss * 1024 / 1e6, json.load(output))


def print_scores(title: str, columns: list[str], rows: dict[str, list[float]]) -> None:
    means = [statistics.mean(column) for column in zip(*rows.values(), strict=True)]
    print(f"\n| {title} | {' | '.join(columns)} |\n|{' --- |' * (len(columns) + 1)}")
    for name, scores in {**rows, "mean": means}.items():
        print(f"| {name} | {' | '.join(f'{score:.3f}' for score in scores)} |", flush=True)


def report_quality(program: Path, spaces: Path) -> None:
    rows = {}
    for file in sorted(spaces.glob("*.csv.gz")):
        plain = run(program, "replay", file, "--jobs", 16).result
        rows[file.name.removesuffix(".csv.gz")] = [plain["score"], plain["seconds"]] + [
            run(program, "replay", file, "--strategy", strategy, "--budget", budget).result["score"]
            for budget in (50, 100)
            for strategy in ("auto", "random")
        ]
    print_scores(
        "space", ["plain", "its seconds", "auto, 50", "random, 50", "auto, 100", "random, 100"], rows
    )


def report_priors(program: Path, spaces: Path) -> None:
    rows = {}
    for prior, target in PRIOR_AND_TARGET:
        replay = ("replay", spaces / f"{target}.csv.gz", "--budget", 25, "--seeds", 10)
        rows[f"{prior} to {target}"] = [
            run(program, *replay, *flags).result["score"]
            for flags in (("--prior", spaces / f"{prior}.csv.gz"), ())
        ]
    print_scores("prior and target", ["with the prior, 25", "without, 25"], rows)


def report_ask_time(program: Path, scratch: Path) -> None:
    noise = random.Random(0)
    file = scratch / "generated.csv"
    with file.open("w") as table:
        table.write("a,b,c,d,e,time_ms\n")
        for a, b, c, d, e in itertools.product(range(1, 11), repeat=5):
            cost = 1 + math.log(a * b / 24) ** 2 + abs(c - 7) / 5 + (d % 4) / 3 + abs(e - d) / 10
            table.write(f"{32 * a},{b},{c},{d},{e},{cost * noise.uniform(1, 1.05):.5f}\n")
    result = run(program, "replay", file, "--budget", 200, "--seeds", 1).result
    print(f"\nOne ask and tell among {result['configurations']:,} configurations: {result['ask_ms']:.3f} ms")


def report_spaces(program: Path, hotspot: Path, scratch: Path) -> None:
    # Each added value passes the conditions as one of the old ones does, so the valid count grows tenfold too.
    tenfold = json.loads(hotspot.read_text())
    space = tenfold["ConfigurationSpace"]
    next(entry for entry in space["TuningParameters"] if entry["Name"] == "SH_POWER")["Values"] = (
        "list(range(20))"
    )
    for condition in space["Conditions"]:
        condition["Expression"] = condition["Expression"].replace("SH_POWER", "(SH_POWER % 2)")
    (scratch / "tenfold.json").write_text(json.dumps(tenfold))

    names = [f"P{i}" for i in range(12)]
    (scratch / "huge.toml").write_text(
        f'source = "k.cu"\nkernel = "k"\nargs = []\nconstraints = ["{" + ".join(names)} <= 60", "P0 * P1 % 2 == 0"]\n'
        "[launch]\nblock = 32\ngrid = 1\n[params]\n"
        + "".join(f'{name} = "list(range(1, 11))"\n' for name in names)
    )

    print("\n| space | total | valid | seconds, median of 5 | peak MB |\n| --- | --- | --- | --- | --- |")
    specs = {
        "hotspot": hotspot,
        "ten times hotspot": scratch / "tenfold.json",
        "10^12": scratch / "huge.toml",
    }
    for name, spec in specs.items():
        runs = [run(program, "space", spec) for _ in range(5)]
        total, valid = runs[0].result["total"], runs[0].result["valid"]
        print(
            f"| {name} | {total:,} | {'not counted' if valid is None else f'{valid:,}'} "
            f"| {statistics.median(one.seconds for one in runs):.3f} | {max(one.peak_mb for one in runs):.0f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    build = Path(__file__).resolve().parents[1] / "build" / "bin"
    parser.add_argument("--bin", type=Path, default=build, help="the folder that holds autotune")
    parser.add_argument(
        "--data",
        type=Path,
        default=os.environ.get("AUTOTUNE_TEST_DATA") or None,
        help="the public data, with spaces/ and t1/ (default: AUTOTUNE_TEST_DATA)",
    )
    arguments = parser.parse_args()
    if arguments.data is None or not any(arguments.data.glob("spaces/*.csv.gz")):
        parser.error("--data or AUTOTUNE_TEST_DATA must name a folder with spaces/*.csv.gz")
    program = arguments.bin / "autotune" if arguments.bin.is_dir() else arguments.bin
    if not program.is_file():
        parser.error(f"there is no {program}; build it, or give --bin")
    report_quality(program, arguments.data / "spaces")
    report_priors(program, arguments.data / "spaces")
    with tempfile.TemporaryDirectory() as scratch:
        report_ask_time(program, Path(scratch))
        report_spaces(program, arguments.data / "t1" / "bat_hotspot-CAFF.json", Path(scratch))


if __name__ == "__main__":
    main()
