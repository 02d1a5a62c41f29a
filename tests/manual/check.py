"""Runs the examples of README.md and docs/, and checks their links and command lines.

Each page's fenced blocks run in order, in a copy of the folder and the cache that the README's left.

- A block that starts with a comment such as `// axpy.cu` is that file. `, at the top` or `, at the end` adds to it.
- In `sh` blocks, the lines that start with `autotune`, `nvcc` or `./` run, and must succeed. Where one ends in
  `# prints "TEXT"`, its output must hold that.
- Other C and C++ blocks are fragments, which are compiled among the names of CONTEXT.
- Python is compiled, and run where there are a GPU and the modules that it imports.

Without a GPU the commands use the stand-in driver. It runs no device code, so some are replaced, as the log shows.
"""

import argparse
import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

from pages import Page, broken_links, flags_by_command, undocumented, wrong_command_lines

ROOT = Path(__file__).resolve().parents[2]
FILE_NAME = re.compile(r"(?:#|//) ([\w-]+\.\w+)(?:, at the (top|end))?\n")
SHARED = "extern autotune_stream stream; extern long long n; extern float *x, *y;\n"
CONTEXT = {
    "c": f"#include <autotune/autotune.h>\n#include <stdio.h>\n{SHARED}",
    "cpp": f"#include <autotune/autotune.hpp>\n{SHARED}"
    "extern autotune::Session session; extern autotune::Kernel spmv; extern std::string source;\n"
    "extern long long rows, nnz, blocks, length, *indices; extern int *offsets, *columns;\n"
    "extern float *values, *in, *out, *scratch;\n",
}


class BrokenError(Exception):
    pass


class Examples:
    def __init__(self, programs, cuda_include):
        self.cuda_include = cuda_include
        self.env = {name: value for name, value in os.environ.items() if name != "AUTOTUNE_SHARED_CACHES"}
        self.env["AUTOTUNE_CACHE"] = "cache.db"
        libraries = programs.parent / "lib"
        installed = {"PATH": programs, "CPATH": ROOT / "include"}
        for name, folder in (installed | {"LIBRARY_PATH": libraries, "LD_LIBRARY_PATH": libraries}).items():
            self.env[name] = os.pathsep.join(filter(None, [str(folder), self.env.get(name)]))
        self.gpu = subprocess.run(["autotune", "doctor"], env=self.env, capture_output=True).returncode == 0
        if not self.gpu:
            self.env["AUTOTUNE_DRIVER"] = str(libraries / "libautotune_stand_in.so")

    def run(self, command, prints=""):
        start = time.monotonic()
        done = subprocess.run(
            command, shell=True, env=self.env, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        print(f"  {time.monotonic() - start:4.1f} s  {command}", flush=True)
        if done.returncode != 0 or prints not in done.stdout:
            fault = f"exits with {done.returncode}" if done.returncode else f'does not print "{prints}"'
            raise BrokenError(f"`{command}` {fault}:\n{done.stdout}")
        return done.stdout

    def without_gpu(self, command):
        """What can be run in the command's place; None if nothing."""
        words = shlex.split(command)
        if words[:2] == ["autotune", "tune"]:
            sizes = re.findall(r" --problem \S+", command)[:1]
            constants = re.findall(r" --set \S+", command)
            return f"autotune compile {words[2]} --arch sm_90{''.join(sizes + constants)}"
        if words[:2] == ["autotune", "warm"] and not {"--arch", "--dry-run"} & set(words):
            return f"{command} --dry-run"
        if words[0].startswith("./") or "*" in command:  # A pattern names files that tuning writes.
            return None
        return command

    def shell(self, line):
        command, _, comment = (part.strip() for part in line.partition(" #"))
        prints = "".join(re.findall(r'prints "(.*)"', comment))
        if command.startswith("nvcc ") and not shutil.which("nvcc"):
            print(f"  no nvcc, so replaced: {command}")
            headers = f"-I{self.cuda_include} -I{self.cuda_include}/../../cuda_nvcc/include"
            self.run(f"c++ -std=c++17 -fsyntax-only {headers} {command.split()[1]}")
        elif command.startswith("./") and not shutil.which("nvcc"):
            print(f"  no nvcc, so not run: {command}")
        elif self.gpu:
            self.run(command, prints)
        elif (replacement := self.without_gpu(command)) is None:
            print(f"  no GPU, so not run: {command}")
        elif replacement != command:
            print(f"  no GPU, so replaced: {command}")
            self.run(replacement)
        else:  # What `explain` prints depends on the tuning that was replaced.
            self.run(command, "" if command.startswith("autotune explain") else prints)

    def python(self, block):
        compile(block.text, block.where, "exec")
        imports = re.findall(r"^(?:import|from) (\w+(?:, \w+)*)", block.text, re.M)
        missing = [
            name for names in imports for name in names.split(", ") if not importlib.util.find_spec(name)
        ]
        if missing or not self.gpu:
            print(f"  no {', '.join(missing) if self.gpu else 'GPU'}, so only compiled: {block.where}")
        else:
            Path("example.py").write_text(block.text)
            self.run(f"{shlex.quote(sys.executable)} example.py")

    def block(self, block):
        if named := FILE_NAME.match(block.text):
            file = Path(named[1])
            before = file.read_text() if named[2] == "end" else ""
            after = file.read_text() if named[2] == "top" else ""
            file.write_text(before + block.text + after)
        if block.language == "sh":
            for line in block.text.splitlines():
                if line.startswith(("autotune ", "nvcc ", "./")):
                    self.shell(line)
        elif block.language == "python":
            self.python(block)
        elif block.language == "toml":
            tomllib.loads(block.text)
            if named and "kernel" in tomllib.loads(file.read_text()):
                self.run(f"autotune compile {file} --arch sm_90")
        elif block.language in CONTEXT and not named:
            file = Path(f"fragment.{block.language}")
            file.write_text(f"{CONTEXT[block.language]}void fragment(void) {{\n{block.text}}}\n")
            compiler = "cc -std=c99" if block.language == "c" else "c++ -std=c++17"
            self.run(f"{compiler} -fsyntax-only -Werror {file}")

    def page(self, page):
        print(page.name, flush=True)
        for block in page.blocks:
            try:
                self.block(block)
            except (BrokenError, SyntaxError, OSError, tomllib.TOMLDecodeError) as error:
                yield f"{block.where}: {error}"

    def store_a_winner(self):
        """For the commands that read results. A kernel that does nothing passes where its output is not compared."""
        Path("idle.cu").write_text("__global__ void idle(float* y) {}\n")
        Path("idle.toml").write_text(
            'kernel = "idle"\nargs = [{ name = "y", type = "float", size = 1, access = "out", compare = "none" }]\n'
            'params = { BLOCK = [32, 64] }\nlaunch = { block = "BLOCK", grid = 1 }\n'
        )
        self.run("autotune tune idle.toml")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--bin", type=Path, required=True, help="has autotune, and the libraries in ../lib")
    parser.add_argument(
        "--cuda-include", default="/usr/local/cuda/include", help="for a machine with no nvcc"
    )
    options = parser.parse_args()
    programs = options.bin.resolve()

    pages = [
        Page(path, ROOT)
        for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
    ]
    commands = flags_by_command(programs / "autotune")
    faults = list(undocumented(Page(ROOT / "docs/cli.md", ROOT), commands))
    for page in pages:
        faults += [*broken_links(page, ROOT), *wrong_command_lines(page, commands)]

    with tempfile.TemporaryDirectory() as work:
        first = Path(work, "README")
        first.mkdir()
        os.chdir(first)
        examples = Examples(programs, options.cuda_include)
        print("On the GPU" if examples.gpu else "On the stand-in driver, since `autotune doctor` fails")
        if not examples.gpu:
            examples.store_a_winner()
        for page in pages:
            if page is not pages[0]:
                os.chdir(shutil.copytree(first, Path(work, page.path.stem)))
            faults += examples.page(page)

    print(*(f"FAILED {fault}" for fault in faults), f"{len(pages)} pages, {len(faults)} faults", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
