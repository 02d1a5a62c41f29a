"""Usage: sharded_warm.py slurm|mpi AUTOTUNE STAND_IN SLURM_TREE

Runs `autotune warm` in three tasks, kills one in the middle of its share, runs that share again, and checks
that the merged cache has the winners that one process finds.
"""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import slurm

SKIPPED = 77
SIZES = range(1001, 1007)
SHARES = 3
VICTIM = 1

# The stand-in plays the script (tests/support/script.hpp). Each fast variant skips an element at one size,
# so the winner depends on the problem.
SOURCE = """
__device__ int axpy_script[4] = {1, WRONG_AT == 0 ? 0 : 5, WRONG_AT == 0 ? 200000 : (WRONG_AT - 992) * 10000, WRONG_AT};
extern "C" __global__ void axpy(long long n, float a, const float* x, float* y) { *y += a * x[n - 1]; }
"""
HEAD = (Path(__file__).resolve().parents[1] / "support/axpy_head.toml").read_text()
SPEC = f"""{HEAD}
[launch]
block = "128"
grid = "ceil_div(n, 128)"
[params]
WRONG_AT = [0, 1002, 1005]
"""

# What each task runs. Its rank only names its files: the share is for `warm` to find. The victim has a GPU of
# its own, on which launches really last their time.
TASK = f"""#!/bin/sh
rank=${{OMPI_COMM_WORLD_RANK:-${{SLURM_ARRAY_TASK_ID:-$SLURM_PROCID}}}}
if [ "$rank" = {VICTIM} ]; then export AUTOTUNE_STAND_IN=spans=spans AUTOTUNE_STAND_IN_MACHINE=$$; fi
echo $$ > "pid.$rank"
exec "$@" > "out.$rank"
"""


def lines_of(path):
    return path.read_text().splitlines() if path.exists() else []


class Fleet:
    def __init__(self, folder, autotune, stand_in):
        self.folder = folder
        self.autotune = autotune
        # Nothing of a job or an allocation in which this test itself may be running.
        launchers = ("SLURM", "SBATCH_", "SRUN_", "SCANCEL_", "OMPI_", "PMI", "PBS_", "LSB_", "SGE_")
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith((*launchers, "AUTOTUNE_"))
        } | {"AUTOTUNE_DRIVER": stand_in, "AUTOTUNE_STAND_IN_MACHINE": str(os.getpid())}
        (folder / "axpy.cu").write_text(SOURCE)
        (folder / "axpy.toml").write_text(SPEC)
        (folder / "task").write_text(TASK)
        (folder / "task").chmod(0o700)
        self.warm = [autotune, "warm", folder / "axpy.toml", "--cache", "F.db", "--json", "--jobs", "1"]
        self.warm += [f"--problem=n={n}" for n in SIZES]

        # Every run starts from a cache that has the binaries and none of the winners.
        self.run(folder, autotune, "tune", "axpy.toml", "--cache", "seed.db")
        single = self.place("single")
        self.run(single, *self.warm)
        self.expected = self.winners(single)
        assert self.expected == {n: {"WRONG_AT": 1005 if n == 1002 else 1002} for n in (1000, *SIZES)}

    def place(self, name):
        (self.folder / name).mkdir()
        shutil.copy(self.folder / "seed.db", self.folder / name / "F.db")
        return self.folder / name

    def run(self, place, *command):
        return subprocess.run(
            command,
            cwd=place,
            env=self.environment,
            stdout=subprocess.PIPE,
            text=True,
            check=True,
            timeout=120,
        ).stdout

    def winners(self, place):
        listed = self.run(place, self.autotune, "cache", "list", "--cache", "F.db", "--json")
        rows = map(json.loads, listed.splitlines())
        return {row["problem"]["n"]: row["config"] for row in rows if row["type"] == "winner"}

    def merge(self, place):
        files = sorted(path.name for path in place.glob(f"F.*-of-{SHARES}.db"))
        assert files == [f"F.{share}-of-{SHARES}.db" for share in range(SHARES)], files
        self.run(place, self.autotune, "cache", "import", *files, "--cache", "F.db")
        return self.winners(place)

    def lose_a_task(self, place, launcher):
        def progress(condition, what):
            slurm.wait_until(lambda: launcher.poll() not in (None, 0) or condition(), what)
            assert condition(), f"the launcher failed before {what}"

        def pid(rank):
            return int(lines_of(place / f"pid.{rank}")[0])

        def ended(rank):
            return lines_of(place / f"pid.{rank}") and not Path(f"/proc/{pid(rank)}").exists()

        progress(lambda: len(lines_of(place / "spans")) >= 5, "the victim is past its first trial")
        os.kill(pid(VICTIM), signal.SIGSTOP)
        try:
            # mpirun ends every task once one dies, so the others finish first.
            progress(lambda: all(ended(rank) for rank in range(SHARES) if rank != VICTIM), "the others end")
        finally:
            os.kill(pid(VICTIM), signal.SIGKILL)
        slurm.wait_until(lambda: ended(VICTIM), "the victim is gone")

    def check(self, name, launch, launch_one):
        place = self.place(name)
        launcher = subprocess.Popen(
            [*launch, self.folder / "task", *self.warm], cwd=place, env=self.environment
        )
        try:
            self.lose_a_task(place, launcher)
            launcher.wait(120)
        finally:
            slurm.stop(launcher)
        for rank in set(range(SHARES)) - {VICTIM}:
            done = [json.loads(line)["problem"]["n"] for line in lines_of(place / f"out.{rank}")]
            assert sorted(done) == list(SIZES[rank::SHARES]), (rank, done)

        # Merged in a copy, so that the share's second run has only its own file to resume from.
        lost = self.expected.keys() - self.merge(shutil.copytree(place, self.folder / f"{name}-early")).keys()
        assert lost and lost <= set(SIZES[VICTIM::SHARES]), lost
        self.run(place, *launch_one, *self.warm, "--shard", f"{VICTIM}/{SHARES}")
        merged = self.merge(place)
        assert merged == self.expected, merged
        print(f"{name}: lost {sorted(lost)}, ran them again, and merged {len(merged)} winners", flush=True)


def main(launcher, autotune, stand_in, tree):
    if not (shutil.which("mpirun.openmpi") if launcher == "mpi" else Path(tree, ".packages").exists()):
        print(f"{launcher} is missing; scripts/setup fetches it")
        return SKIPPED
    if launcher == "slurm" and slurm.release(Path(tree)) == 23:
        print("Slurm 23 does not run without control groups, which are the machine's")
        return SKIPPED
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that the daemons are stopped.
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="autotune-")))
        fleet = Fleet(folder, autotune, stand_in)
        if launcher == "mpi":
            fleet.environment |= {"TMPDIR": str(folder), "OMPI_MCA_oob_tcp_if_include": "lo"}
            mpirun = ["mpirun.openmpi", "--allow-run-as-root", "--bind-to", "none", "--host", "localhost:3"]
            fleet.check("mpirun", [*mpirun, "-n", str(SHARES)], [*mpirun, "-n", "1"])
        else:
            cluster = slurm.running(Path(tree), folder / "slurm", fleet.environment)
            fleet.environment = stack.enter_context(cluster)
            fleet.check("srun", ["srun", f"--ntasks={SHARES}"], ["srun", "--ntasks=1"])
            fleet.check("array", ["sbatch", f"--array=0-{SHARES - 1}"], ["srun", "--ntasks=1"])
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
