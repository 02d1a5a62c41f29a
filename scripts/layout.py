"""Checks the layout of the C++ code, for scripts/lint.

`order` fails on an include from a folder that comes later in the list of CMakeLists.txt.
`alone BUILD COMPILER [COUNT]` fails on a file that compiles only with the help of the others in its unity
group. All files take five minutes on two cores, so COUNT limits it to those that were changed last.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePath

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)


def order_faults() -> list[str]:
    listed = re.findall(r"^set\(folders\s([^)]+)\)", (ROOT / "CMakeLists.txt").read_text(), re.MULTILINE)
    # The public headers stand on nothing, and all else may use them.
    places = {folder: place for place, folder in enumerate(["autotune", *listed[0].split()])}
    faults = []
    for top in sorted({PurePath(folder).parts[0] for folder in places}):
        for path in sorted((ROOT / top).rglob("*.[ch][pu]*")):
            name = path.relative_to(ROOT)
            if name.parent.name == "supplied":  # These are texts for NVRTC, and no part of the build.
                continue
            if str(name.parent) not in places:
                faults.append(f"{name}: its folder is not in the list of CMakeLists.txt")
                continue
            faults += [
                f"{name}: it includes {included}, which is in no folder before its own"
                for included in INCLUDE.findall(path.read_text())
                if places.get(str(PurePath(included).parent), len(places)) > places[str(name.parent)]
            ]
    return faults


def lone_commands(build: Path, compiler: str) -> list[list[str]]:
    """A command for each file of each unity group, with the group's macros and include folders."""
    commands = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if PurePath(entry["file"]).parent.name != "Unity":
            continue
        flags = re.findall(r"(?<= )(?:-[DI]\S+|-isystem \S+|-std=\S+)", entry["command"])
        for source in INCLUDE.findall(Path(entry["file"]).read_text()):
            commands[source] = [compiler, "-fsyntax-only", "-w", *shlex.split(" ".join(flags)), source]
    if not commands:
        sys.exit(f"{build} has no unity groups; configure it first")
    return list(commands.values())


def last_changed(commands: list[list[str]], count: int) -> list[list[str]]:
    """A change of a header counts as one of the source file with its name."""
    names = ""
    for question in ("ls-files --modified --others --exclude-standard", "diff --name-only --cached",
                     "log -200 --name-only --format="):  # fmt: skip
        names += subprocess.run(["git", *question.split()], cwd=ROOT, capture_output=True, text=True).stdout
    stems = list(dict.fromkeys(str((ROOT / name).with_suffix("")) for name in names.split()))
    ages = {stem: age for age, stem in enumerate(stems)}
    return sorted(commands, key=lambda command: ages.get(command[-1].removesuffix(".cpp"), len(ages)))[:count]


def alone_faults(commands: list[list[str]]) -> list[str]:
    def errors_of(command: list[str]) -> str:
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        return f"{command[-1]} does not compile alone:\n{result.stderr}" if result.returncode else ""

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return [errors for errors in pool.map(errors_of, commands) if errors]


def main() -> None:
    match sys.argv[1:]:
        case ["order"]:
            faults = order_faults()
        case ["alone", build, compiler]:
            faults = alone_faults(lone_commands(Path(build), compiler))
        case ["alone", build, compiler, count]:
            faults = alone_faults(last_changed(lone_commands(Path(build), compiler), int(count)))
        case _:
            sys.exit(__doc__)
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
