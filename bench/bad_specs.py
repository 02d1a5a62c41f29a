#!/usr/bin/env python3
"""Prints how soon, and in how much memory, hostile files are refused. It needs no GPU.

The target is exit status 2 within 1 s of CPU time and 200 MB. A command that has no use for the bad part, as `space`
has none for a buffer, may succeed within the same bounds. A cycle of includes is the compiler's to refuse, with
status 1. No figure for memory is below this script's own.
"""

import argparse
import gzip
import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

SOURCE = 'extern "C" __global__ void k(float* y) { y[threadIdx.x] = 1; }\n'
OUTPUT = '{ name = "y", type = "float", size = "n", access = "out" }'
HEAVY = "len(range(999999))"
LOOP = "len([0 for i in range(999) for j in range(600) if i < 0])"
MIB = 1 << 20


def spec(
    params: str = "A = [1, 2]", *, constraints: str = "", args: str = OUTPUT, top: str = "", end: str = ""
) -> str:
    return (
        f'source = "k.cu"\nkernel = "k"\n{top}\nconstraints = [{constraints}]\nargs = [{args}]\n'
        f"launch = {{ block = 32, grid = 1 }}\n[problem]\nn = 32\n[params]\n{params}\n{end}\n"
    )


def each(pattern: str, count: int, separator: str = "\n") -> str:
    """`pattern` with each index in place of its @."""
    return separator.join(pattern.replace("@", str(i)) for i in range(count))


def buffer(keys: str, name: str = "y") -> str:
    return f'{{ name = "{name}", type = "float", access = "inout", {keys} }}'


def t1(values: object = (1, 2), conditions: object = (), **kernel: object) -> str:
    space = {"TuningParameters": [{"Name": "A", "Values": values}], "Conditions": conditions}
    launch = {"KernelName": "k", "KernelFile": "k.cu", "LocalSize": {"X": 32}, "GlobalSize": {"X": 1}}
    return json.dumps(
        {"ConfigurationSpace": space, "KernelSpecification": launch | kernel}, separators=(",", ":")
    )


def bad_texts() -> Iterator[tuple[str, str]]:
    yield "big_file.toml", spec(top="#" * 2 * MIB)
    yield "deep_array.toml", spec("A = " + "[" * 400_000)
    yield "deep_key.toml", spec("a." * 400_000 + "a = 1")
    yield "deep_inline_key.toml", spec("A = { " + "a." * 400_000 + "a = 1 }")
    yield "many_tables.toml", spec(end=each("[t@.a]", 45_000) + "\n" + each("[t@]", 45_000))
    yield "many_keys.toml", spec(each("a@=1", 100_000))
    yield "long_list.toml", spec("A = [" + "1," * 500_000 + "]")
    yield "many_lists.toml", spec(each("A@ = [" + "1," * 90_000 + "]", 5))
    yield "deep_array.json", '{"a":' + "[" * 900_000
    yield "long_list.json", t1([1] * 500_000)
    yield "many_conditions.json", t1(conditions=["A"] * 200_000)
    yield "many_keys.json", t1(**{f"key{i}": 0 for i in range(80_000)})
    wide = {"Type": "float", "MemoryType": "Vector", "Size": "max(A)", "FillValue": "max(A)"}
    yield "inlined_values.json", t1(f"[{'1,' * 90_000}]", Arguments=[wide] * 256)


def bad_expressions() -> Iterator[tuple[str, str]]:
    for name, expression in {
        "deep_brackets": "(" * 400_000,
        "long_chain": "1+" * 400_000 + "1",
        "many_terms": "[" + "1," * 400_000 + "]",
        "many_clauses": "[0 " + "for i in A " * 24_000 + "]",
        "many_spaces": "1 if 1 else " * 60 + "1" + " " * 1_000_000 + "?",
        "huge_range": "range(10**12)",
        "many_values": "range(999999)",
        "list_product": "[1] * 10**12",
        "string_product": "'x' * 10**12",
        "power_tower": "10**10**10",
        "nested_loops": "[[[0 for i in range(999)] for j in range(999)] for k in range(999)]",
        "empty_lists": "[[] for i in range(999) for j in range(999)]",
        "doubled_string": "[s40 for s0 in ['x'] "
        + " ".join(f"for s{i + 1} in [s{i} + s{i}]" for i in range(40))
        + "]",
        "string_search": f"['{'a' * 300_000}b' in '{'a' * 700_000}' for i in range(99)]",
        "long_body": f"[{'+'.join(['i'] * 30)} for i in range(999) for j in range(999)]",
    }.items():
        yield f"{name}.toml", spec(f'A = "{expression}"')
    yield "heavy_params.toml", spec(each(f'A@ = "[{HEAVY}]"', 255) + "\nZ = []")
    yield (
        "heavy_sizes.toml",
        spec(end="[verify]\nproblems = [" + each(f'{{ n = "{HEAVY}" }}', 256, ",") + "]"),
    )
    derived = f'[derived]\nd = "max({"A," * 1900}A)"'
    yield "inlined_terms.toml", spec(constraints=each(f'"max({"d," * 50}@)"', 4000, ","), end=derived)
    constant = f'[constants]\nS = "{"x" * 500_000}"'
    yield "inlined_string.toml", spec(constraints=f'"len([{"S," * 90_000}])"', end=constant)


def bad_spaces() -> Iterator[tuple[str, str]]:
    def wide(count: int, values: int) -> str:
        return each(f'A@ = "range({values})"', count)

    yield "many_constraints.toml", spec(constraints='"A",' * 200_000)
    yield "heavy_constants.toml", spec(constraints=f'"{HEAVY}",' * 4000 + '"0"')
    yield "heavy_constraints.toml", spec(constraints=f'"A < {HEAVY}",' * 4000 + '"A < 0"')
    yield "heavy_on_many.toml", spec(wide(1, 99_000), constraints='"-1 - A0 in range(600000)"')
    yield "loop_on_many.toml", spec(wide(1, 99_000), constraints=f'"A0 < {LOOP}"')
    yield "long_on_many.toml", spec(wide(1, 99_000), constraints=f'"max({"A0/3," * 30_000}0) < 0"')
    yield (
        "failing_on_many.toml",
        spec(wide(2, 300), constraints='"A0 // (A1 - A1)",' * 4000 + '"A0 + A1 < 0"'),
    )
    yield "unmet_2.toml", spec(wide(2, 4500), constraints='"A0 + A1 < 0"')
    yield "unmet_floats.toml", spec(wide(2, 2800), constraints='"A0 / 3 + A1 < 0"')
    yield "unmet_8.toml", spec(wide(8, 100), constraints=f'"{each("A@", 8, "+")} < 0"')
    yield "unmet_256.toml", spec(wide(256, 300), constraints=f'"{each("A@", 256, "+")} < 0"')
    pairs = each('A@ = "range(2500)"\nB@ = "range(2500)"', 19)
    yield (
        "many_big_groups.toml",
        spec(pairs + "\nZ = [1, 2]", constraints=each('"A@ != B@"', 19, ",") + ', "Z < 0"'),
    )


def bad_buffers() -> Iterator[tuple[str, str]]:
    yield "huge_buffer.toml", spec(args=buffer('size = "2**50"'))
    yield "huge_generate.toml", spec(args=buffer('size = "2**37", generate = "i"'))
    yield "heavy_generate.toml", spec(args=buffer(f'size = "10**6", generate = "{HEAVY}"'))
    yield "late_overflow.toml", spec(args=buffer('size = "2**30", generate = "i * 2**34"'))
    yield "heavy_buffers.toml", spec(args=each(buffer(f'size = "{HEAVY}"', "y@"), 256, ","))
    yield "many_problems.toml", spec(end="[verify]\nproblems = [" + "{ n = 1 }," * 90_000 + "]")
    yield "huge_problem.toml", spec(end='[verify]\nproblems = [{ n = "2**50" }]')
    yield "negative_bytes.toml", spec(top='bytes = "-n"')
    yield "endless_data.toml", spec(args=buffer('size = 32, file = "/dev/zero"'))
    for name, source in {
        "endless_source": "/dev/zero",
        "pipe_source": "pipe.cu",
        "include_cycle": "cycle.cu",
    }.items():
        yield f"{name}.toml", spec().replace("k.cu", source)


def write_files(folder: Path) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yields each file's name, and the commands to run on it."""
    (folder / "k.cu").write_text(SOURCE)
    (folder / "cycle.cu").write_text('#include "cycle.cu"\n' + SOURCE)
    for name in ("pipe.cu", "pipe.toml", "pipe.csv"):
        os.mkfifo(folder / name)
    commands = ("space", "tune", "compile")
    yield from (("/dev/zero", (*commands, "replay")), ("pipe.toml", commands), ("pipe.csv", ("replay",)))
    for cases in (bad_texts, bad_expressions, bad_spaces, bad_buffers):
        for name, text in cases():
            (folder / name).write_text(text)
            yield name, commands
    for name, head, unit in (
        ("lines", "", "\n"),
        ("rows", "a,time_ms\n", "1,1\n"),
        ("lists", '{"results":[', "[],"),
    ):
        (folder / f"{name}.gz").write_bytes(
            gzip.compress(head.encode()) + gzip.compress(unit.encode() * MIB) * 1000
        )
        yield f"{name}.gz", ("replay",)
    (folder / "columns.csv").write_text(each("c@", 200_000, ",") + ",time_ms\n")
    yield "columns.csv", ("replay",)


def confine() -> None:
    """Keeps a miss from taking the machine with it."""
    resource.setrlimit(resource.RLIMIT_DATA, (2000 * MIB, 2000 * MIB))
    resource.setrlimit(resource.RLIMIT_FSIZE, (500 * MIB, 500 * MIB))
    signal.alarm(20)


def run(build: Path, folder: Path, command: str, name: str) -> bool:
    """Prints one line, and returns whether the target was met."""
    variables = {
        "AUTOTUNE_CACHE": str(folder / "cache.db"),
        "AUTOTUNE_DRIVER": str(build / "lib/libautotune_stand_in.so"),
    }
    with (
        tempfile.TemporaryFile("w+", errors="replace") as errors,
        subprocess.Popen(
            [str(build / "bin/autotune"), command, name],
            cwd=folder,
            env=os.environ | variables,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            preexec_fn=confine,
        ) as process,
    ):
        _, waited, usage = os.wait4(process.pid, 0)
        errors.seek(0)
        message = errors.readline().strip()
    status = os.waitstatus_to_exitcode(waited)
    seconds, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6
    allowed = {2, 0 if command in ("space", "compile") else 2, 1 if name == "include_cycle.toml" else 2}
    met = status in allowed and seconds <= 1 and megabytes <= 200
    print(
        f"{name:24} {command:8} {status:4} {seconds:6.2f} {megabytes:5.0f} {'' if met else 'MISS':4} {message[-70:]}"
    )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--build", type=Path, default=Path("build"), help="a build with the tests (default: build)"
    )
    parser.add_argument("--command", action="append", help="run only this command")
    parser.add_argument("words", nargs="*", help="run only the files with one of these in their name")
    options = parser.parse_args()
    print(f"{'file':24} {'command':8} exit  CPU s    MB")
    with tempfile.TemporaryDirectory() as scratch:
        outcomes = [
            run(options.build.resolve(), Path(scratch), command, name)
            for name, commands in write_files(Path(scratch))
            for command in commands
            if command in (options.command or commands)
            and any(word in name for word in options.words or [""])
        ]
    print(f"{sum(outcomes)} of {len(outcomes)} within the target")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
