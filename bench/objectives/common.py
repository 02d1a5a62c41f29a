"""What the benchmarks of objectives share. They need a GPU and the Python package."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

SCALE = Path(__file__).resolve().with_name("scale.toml")
Config = dict[str, int]


def command(*words: object, statuses: tuple[int, ...] = (0,)) -> list[dict[str, Any]]:
    """What `autotune` prints with --json. Without --cache among the words, it starts from an empty one."""
    with tempfile.TemporaryDirectory() as folder:
        cache = [] if "--cache" in words else ["--cache", f"{folder}/cache.db"]
        line = [sys.executable, "-m", "autotune", *map(str, words), "--json", *cache]
        done = subprocess.run(line, stdout=subprocess.PIPE, check=False)
    if done.returncode not in statuses:
        raise SystemExit(f"failed: {' '.join(line)}")
    return [json.loads(text) | {"status": done.returncode} for text in done.stdout.splitlines()]


def words_of(settings: dict[str, Any], separator: str = " ") -> str:
    return separator.join(f"{name}={value}" for name, value in settings.items())
