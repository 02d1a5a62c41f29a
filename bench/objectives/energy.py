#!/usr/bin/env python3
"""Prints the front of the bundled gemm, how well its energy repeats, and that of a 10 s loop read through NVML."""

import argparse
import ctypes
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import autotune
import torch
from common import Config, command, words_of

SIDE = 4096


def millijoules() -> int:
    nvml, device, energy = ctypes.CDLL("libnvidia-ml.so.1"), ctypes.c_void_p(), ctypes.c_ulonglong()
    name = f"GPU-{torch.cuda.get_device_properties(0).uuid}".encode()
    if (
        nvml.nvmlInit_v2()
        or nvml.nvmlDeviceGetHandleByUUID(name, ctypes.byref(device))
        or nvml.nvmlDeviceGetTotalEnergyConsumption(device, ctypes.byref(energy))
    ):
        raise SystemExit("NVML does not tell this GPU's energy")
    return energy.value


def long_loop(config: Config, cache: Path) -> tuple[float, float]:
    """The millijoules and the microseconds of a launch, on data like the spec's."""
    gemm = autotune.Session(cache=cache).kernel("gemm").with_config(config)
    a, b, c = torch.randn(3, SIDE, SIDE, device="cuda", dtype=torch.bfloat16)
    bias = 30 * torch.randn(SIDE, device="cuda", dtype=torch.bfloat16)
    gemm(SIDE, SIDE, SIDE, a, b, bias, c)
    torch.cuda.synchronize()
    launches, before, start = 0, millijoules(), time.perf_counter()
    while time.perf_counter() < start + 10:
        for _ in range(500):
            gemm(SIDE, SIDE, SIDE, a, b, bias, c)
        launches += 500
        torch.cuda.synchronize()
    return (millijoules() - before) / launches, 1e6 * (time.perf_counter() - start) / launches


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--budget", help="of the search, for a shorter run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        cache, spec = Path(folder, "cache.db"), Path(folder, "gemm.toml")
        budget = ["--budget", options.budget] if options.budget else []
        (run,) = command("tune", "gemm", "--objective", "energy", "--cache", cache, *budget)
        measured = [trial for trial in run["trials"] if "energy_mj" in trial]
        print(
            f"tuned in {run['seconds']:.1f} s, with the energy of {len(measured)} of {len(run['trials'])} trials"
        )
        fastest = min(measured, key=lambda trial: trial["time_ms"])
        for role, trial in [
            *(("front", one) for one in run["front"]),
            ("fastest in a burst", fastest),
            ("default", run["default"]),
        ]:
            print(
                f"{role}: {trial['energy_mj']:.1f} mJ, {1e3 * trial['sustained_ms']:.1f} us ({1e3 * trial['time_ms']:.1f} in a burst), {words_of(trial['config'])}"
            )

        config = run["best"]["config"]
        subprocess.check_output([sys.executable, "-m", "autotune", "kernels", "gemm", "--copy", folder])
        text = spec.read_text()
        for name, value in config.items():
            text = re.sub(rf"(?m)^{name} = .*$", f"{name} = [{value}]", text)
        spec.write_text(text)
        again = [
            command("tune", spec, "--objective", "energy", "--force", "--cache", cache)[0]["best"][
                "energy_mj"
            ]
            for _ in range(options.runs)
        ]
        energies = [run["best"]["energy_mj"], *again]
        print(
            "the winner, in runs of its own:",
            *(f"{energy:.1f}" for energy in energies),
            f"mJ, {max(energies) / min(energies) - 1:.1%} apart",
        )
        energy, microseconds = long_loop(config, cache)
        print(
            f"a 10 s loop: {energy:.1f} mJ, {microseconds:.1f} us; ours are {min(energies) / energy - 1:+.1%} to {max(energies) / energy - 1:+.1%}"
        )


if __name__ == "__main__":
    main()
