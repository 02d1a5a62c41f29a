"""Usage: compile_probes.py AUTOTUNE STAND_IN FILE

Writes FILE, a cache that holds autotune's own kernels for the stand-in's default GPU, and nothing else. Compiling them
takes longer than all else in most tests, so each Project reads FILE as a shared cache.
"""

import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

SPEC = Path(__file__).parents[1] / "fixtures/format-1/axpy.toml"


def main():
    program, stand_in, result = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        cache = Path(folder, "cache.db")
        variables = {name: value for name, value in os.environ.items() if not name.startswith("AUTOTUNE_")}
        variables |= {"AUTOTUNE_CACHE": str(cache), "AUTOTUNE_DRIVER": stand_in}
        subprocess.run(
            [program, "tune", SPEC, "--jobs", "1"], env=variables, check=True, stdout=subprocess.DEVNULL
        )
        with closing(sqlite3.connect(cache, isolation_level=None)) as database:
            for table in (
                "winners",
                "tunings",
                "checks",
                "check_counts",
                "measurements",
                "favoured_recipes",
                "kernels",
            ):
                database.execute(f"DELETE FROM {table}")
            database.execute("DELETE FROM binaries WHERE report NOT LIKE '%autotune_fill%'")
            Path(result).unlink(missing_ok=True)
            database.execute("VACUUM INTO ?", [result])


main()
