#!/usr/bin/env python3
"""Counts how often `autotune compare` finds a planted loss of 5%, and how often it finds none in the same code."""

import argparse
import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

from common import SCALE, command


def report(title: str, changes: list[dict[str, Any]], verdict: str) -> None:
    right = sum((change["verdict"], change["status"]) == (verdict, verdict == "worse") for change in changes)
    shares = [change["change"] for change in changes]
    print(
        f"{title}: '{verdict}' in {right} of {len(changes)}, from {min(shares):+.1%} to {max(shares):+.1%},",
        f"each +-{max(change['uncertainty'] for change in changes):.1%} at most",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10)
    runs = range(parser.parse_args().runs)
    with tempfile.TemporaryDirectory() as folder:
        slower, cache = Path(shutil.copy(SCALE, folder)), Path(folder, "cache.db")
        source = SCALE.with_suffix(".cu").read_text()
        slower.with_suffix(".cu").write_text(source.replace("round < rounds", "round < rounds + rounds / 20"))
        for title, after, verdict in [("5% more work", slower, "worse"), ("the same code", SCALE, "same")]:
            flags = ("--force", "--cache", cache)
            report(
                f"specs, {title}",
                [command("compare", SCALE, after, *flags, statuses=(0, 1))[0] for _ in runs],
                verdict,
            )

        def result_of(spec: Path, name: str) -> Path:
            path = Path(folder, f"{name}.json")
            path.write_text(json.dumps(command("tune", spec, "--force", "--cache", cache)[0]))
            return path

        plain = [result_of(SCALE, f"plain{run}") for run in runs]
        planted = [result_of(slower, f"planted{run}") for run in runs]
        for title, afters, verdict in [
            ("5% more work", planted, "worse"),
            ("the same code", plain[1:] + plain[:1], "same"),
        ]:
            pairs = zip(plain, afters, strict=True)
            report(
                f"results, {title}",
                [command("compare", *pair, statuses=(0, 1))[0] for pair in pairs],
                verdict,
            )


if __name__ == "__main__":
    main()
