#!/usr/bin/env python3
"""Prints what the probes add to a plain `tune`, for docs/performance.md. It needs a GPU.

Each kernel is tuned from an empty cache with `constraints_complete` on, which leaves the probes out, and off.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

WORD = "constraints_complete = true"
FAULTING = Path(__file__).resolve().parent.parent / "tests" / "safety" / "kernels" / "width"


def seconds_to_tune(autotune: Path, spec: Path, flags: list[str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [str(autotune), "tune", str(spec), "--cache", f"{folder}/cache.db", *flags]
        environment = os.environ | {"CUDA_CACHE_PATH": f"{folder}/cuda"}
        start = time.perf_counter()
        subprocess.run(command, env=environment, check=True, capture_output=True)
        return time.perf_counter() - start


def compare(autotune: Path, spec: Path, runs: int, flags: list[str]) -> None:
    trusted = spec.read_text()

    def seconds_with(text: str) -> float:
        spec.write_text(text)
        return seconds_to_tune(autotune, spec, flags)

    pairs = [[seconds_with(trusted), seconds_with(trusted.replace(WORD, ""))] for _ in range(runs)]
    without, with_probes = (statistics.median(times) for times in zip(*pairs, strict=True))
    added = with_probes - without
    print(
        f"{spec.stem}: {without:.2f} s, and {with_probes:.2f} s with probes: {added:+.2f} s, {added / without:+.0%}",
        flush=True,
    )


def bundled_names(autotune: Path) -> list[str]:
    listed = subprocess.run([autotune, "kernels", "--json"], check=True, capture_output=True, text=True)
    return [json.loads(line)["name"] for line in listed.stdout.splitlines()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, required=True, help="the folder that has autotune")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("kernels", nargs="*", help="bundled kernels, or width; by default, all")
    options = parser.parse_args()
    autotune = options.bin.resolve() / "autotune"
    for name in options.kernels or [*bundled_names(autotune), FAULTING.name]:
        with tempfile.TemporaryDirectory() as folder:
            spec = Path(folder) / f"{name}.toml"
            if name == FAULTING.name:
                shutil.copytree(FAULTING.parent, folder, dirs_exist_ok=True)
                spec.write_text(f"{FAULTING.with_suffix('.toml').read_text()}[verify]\n{WORD}\n")
                compare(autotune, spec, options.runs, ["--problem", "rows=8192"])
            else:
                subprocess.run([autotune, "kernels", name, "--copy", folder], check=True, capture_output=True)
                compare(autotune, spec, options.runs, [])


if __name__ == "__main__":
    main()
