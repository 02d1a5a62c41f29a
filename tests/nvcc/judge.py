"""Compiles sources with autotune and with nvcc, and fails if a kernel's machine code differs.

Each kernel only stores facts about its source, such as sizes, offsets, constants and the types of calls. So its code is
the same exactly where the two compilers agree on those. autotune may refuse a source, but not too many.
"""

import argparse
import os
import shutil
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from generator import generated

SKIPPED = 77
LEAST_SHARE_COMPILED = 0.85
KERNEL = 'extern "C" __global__ void k(unsigned* o) {{ *o = {}; }}\n'
MAIN = "int main() { k<<<1, 1>>>(nullptr); }\n"


@dataclass
class Case:
    name: str
    files: dict
    parameters: str = ""
    options: list = field(default_factory=list)
    value: str = ""  # With parameters, what the kernel must store.


def corpus():
    cases = []
    for entry in (Path(__file__).parent / "corpus.txt").read_text().split("\n=== ")[1:]:
        head, text = entry.split("\n", 1)
        name, parameters, options, value = [part.strip() for part in (head + "|||").split("|")[:4]]
        source, *headers = (text + "\n").split("\n--- ")
        files = dict(header.split("\n", 1) for header in headers)
        files["k.cu"] = source + "\n" + ("" if "void k(" in source else KERNEL.format("f()"))
        cases.append(Case(name, files, parameters, options.split(), value))
    return cases


def kernel_code(cubin):
    data = cubin.read_bytes()
    (table,) = struct.unpack_from("<Q", data, 0x28)
    size, count, names = struct.unpack_from("<3H", data, 0x3A)
    sections = [struct.unpack_from("<IIQQQQ", data, table + index * size) for index in range(count)]
    for name, _, _, _, start, length in sections:
        if data[sections[names][4] + name :].startswith(b".text.k\0"):
            return data[start : start + length]
    raise AssertionError(f"{cubin} has no kernel k")


def by_nvcc(case, folder):
    source = folder / "k.cu"
    if case.parameters:
        source = folder / "expected.cu"
        source.write_text(KERNEL.format(case.value))
    command = ["nvcc", "-arch=sm_80", "-cubin", *case.options, source, "-o", folder / "nvcc.cubin"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return (kernel_code(folder / "nvcc.cubin") if done.returncode == 0 else None), done.stderr


def by_autotune(case, folder, program, nvcc):
    (folder / "k.toml").write_text(
        f'kernel = "k"\noptions = {case.options}\nargs = [{{ name = "o", type = "uint32", size = 99, access = "out" }}]\n'
        f"[launch]\nblock = 1\ngrid = 1\n[params]\n{case.parameters}\n"
    )
    kept = Path(tempfile.mkdtemp(dir=folder))
    command = [
        program,
        "compile",
        folder / "k.toml",
        "--arch",
        "sm_80",
        "--cache",
        kept / "cache.db",
        "--keep",
        kept,
    ]
    environment = os.environ | {"AUTOTUNE_NVCC": nvcc}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode in (0, 1), f"{case.name}: {done.stderr}"
    return (kernel_code(next(kept.glob("*.cubin"))) if done.returncode == 0 else None), done.stderr


def judge(case, program):
    """Returns the outcome, and what the compilers said about it."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, text in case.files.items():
            (folder / file).write_text(text + (MAIN if file == "k.cu" else ""))
        ours, log = by_autotune(case, folder, program, "none")
        if case.value == "refused":
            second, second_log = by_autotune(case, folder, program, "nvcc")
            is_named = ours is None and second is None and "ambiguous" in log and "ambiguous" in second_log
            return ("ambiguous" if is_named else "WRONG: not refused as ambiguous"), log
        right, nvcc_log = by_nvcc(case, folder)
        if right is None:
            return "refused by nvcc", nvcc_log
        if ours is not None:
            return ("same" if ours == right else "WRONG: differs with NVRTC"), log
        second, second_log = by_autotune(case, folder, program, "nvcc")
        return ("needs nvcc", log) if second == right else ("WRONG: differs or fails with nvcc", second_log)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the autotune program")
    parser.add_argument(
        "--corpus", type=int, nargs="?", const=1, metavar="N", help="judge each Nth of corpus.txt"
    )
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 0), metavar=("FIRST", "COUNT"))
    parser.add_argument("--verbose", action="store_true", help="also show why sources are refused")
    options = parser.parse_args()
    if shutil.which("nvcc") is None:
        print("there is no nvcc on the path")
        return SKIPPED
    first, count = options.seeds
    cases = corpus()[:: options.corpus] if options.corpus else []
    cases += [Case(f"seed {seed}", {"k.cu": generated(seed)}) for seed in range(first, first + count)]
    counts = Counter()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for case, (outcome, log) in zip(
            cases, pool.map(lambda one: judge(one, options.program), cases), strict=True
        ):
            counts[outcome] += 1
            if outcome.startswith("WRONG") or (options.verbose and outcome not in ("same", "ambiguous")):
                errors = [
                    line for line in log.splitlines() if "error" in line and "compile_error" not in line
                ]
                print(f"{case.name}: {outcome}", *errors[:2], sep="\n    ", flush=True)
    print(dict(counts))
    enough = counts["same"] > 0 and counts["same"] >= LEAST_SHARE_COMPILED * (
        counts["same"] + counts["needs nvcc"]
    )
    return 0 if enough and not any(outcome.startswith("WRONG") for outcome in counts) else 1


if __name__ == "__main__":
    sys.exit(main())
