"""Usage: results.py files|schema|page AUTOTUNE STAND_IN

Reads what `tune --output` and `report` write with Python's csv, jsonschema and headless Chromium.
"""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.parse
from pathlib import Path

SKIPPED = 77
NAME = "=1+1<!--<script>alert(1)"  # A kernel is named for its spec's file.
WORDS = ["=1+1", "+x", "@x", "<img src=x>", "007", 'a,"b" ', "'c'", "-x"]

# The stand-in plays the script (tests/support/script.hpp).
SOURCE = """
__device__ int axpy_script[4] = {1, 0, MICROS, 0};
static_assert(MICROS > 0, "<script>alert(2)</script>");  // In Latin-1: \xe9
extern "C" __global__ void axpy(long long n, float a, const float* x, float* y) { *y += a * x[n - 1]; }
"""
HEAD = (Path(__file__).resolve().parents[1] / "support/axpy_head.toml").read_text()
SPEC = f"""{HEAD}
[launch]
block = "128"
grid = "ceil_div(n, 128)"
[params]
"""


def run(command, status=0, gpu="A"):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("AUTOTUNE_")}
    environment |= {
        "AUTOTUNE_DRIVER": sys.argv[3],
        "AUTOTUNE_STAND_IN": f"name={gpu}",
        "AUTOTUNE_STAND_IN_MACHINE": str(os.getpid()),
        "AUTOTUNE_CACHE": "cache.db",
    }
    done = subprocess.run(
        [sys.argv[2], *command.split(), "--json"],
        env=environment,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == status, (command, done.returncode, done.stderr)
    return done.stderr if status == 2 else [json.loads(line) for line in done.stdout.splitlines()]


def skip(why):
    print(f"skipped: {why}")
    sys.exit(SKIPPED)


def check_refusals():
    Path("folder.csv").mkdir()
    Path("link.csv").symlink_to("axpy.cu")
    os.link("axpy.toml", "same.json")
    for flags, why in [
        ("r.txt", "extension"),
        ("absent/r.csv", "cannot write"),
        ("folder.csv", "not a plain file"),
        ("link.csv", "would replace axpy.cu"),
        ("same.json", "would replace axpy.toml"),
        ("c.json --cache c.json", "would replace c.json"),
    ]:
        assert why in run(f"tune axpy.toml --output {flags}", 2), flags
    assert "cache.db" in run("report", 2)
    assert not Path("cache.db").exists() and not Path("report.html").exists()


def files():
    check_refusals()
    both = "--problem n=1000 --problem n=2000"
    tuned = run(f"tune {NAME}.toml {both} --output r.csv")
    assert all(result["cached"] for result in run(f"tune {NAME}.toml {both} --output r.json"))
    with Path("r.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 4 * len(WORDS)
    assert {row["MICROS"] for row in rows} == {"100", "-1"}
    assert all((row["time_ms"] == "") == (row["MICROS"] == "-1") for row in rows)
    cells = {cell for row in rows for cell in row.values()}
    assert {cell for cell in cells if cell.startswith(tuple("=+-@<"))} == {"-1"}

    # As a spreadsheet with decimal commas saves it.
    with Path("saved.csv").open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerow(rows[0])
        writer.writerows([re.sub(r"^(\d+)\.(\d+)$", r"\1,\2", cell) for cell in row.values()] for row in rows)
    for name in ("r.csv", "r.json", "saved.csv"):
        for replayed, result in zip(run(f"replay {name}"), tuned, strict=True):
            assert (replayed["configurations"], replayed["failed"]) == (2 * len(WORDS), len(WORDS))
            assert abs(replayed["best_ms"] / result["best"]["time_ms"] - 1) < 1e-9
        assert run(f"report {name}") == [{"file": "report.html", "tunings": 2, "trials": len(rows)}]
        data = json.loads(re.search(r'id="data">(.*?)</script>', Path("report.html").read_text())[1])
        assert {*WORDS, "-1"} <= set(data["texts"]), data["texts"]
        assert (data["tunings"][1]["kernel"], data["tunings"][1]["names"]) == (NAME, ["MICROS", "status"])
    assert run(f"tune {NAME}.toml --force --cache other.db --prior r.csv --prior r.json")[0]["priors"] == 4

    run("tune broken.toml --output none.json", 1)
    (result,) = json.loads(Path("none.json").read_text())["results"]
    assert (result["invalidity"], result["measurements"], result["times"]["runtimes"]) == ("compile", [], [])
    assert "found no kernel 'other'" in run("report --kernel other", 2)
    Path("bad.json").write_text('{"trials": [{"config": {"A": 1}, "status": "crashed", "time_ms": 1}]}')
    assert "failed, but has a time" in run("report bad.json", 2)
    assert not list(Path().glob(".autotune-*"))


def schema():
    if not os.environ.get("AUTOTUNE_TEST_DATA"):
        skip("AUTOTUNE_TEST_DATA names no folder with schemas/T4-results-schema.json")
    try:
        import jsonschema
    except ImportError:
        skip("Python has no jsonschema")
    rules = json.loads(Path(os.environ["AUTOTUNE_TEST_DATA"], "schemas/T4-results-schema.json").read_text())
    run("tune axpy.toml --problem n=1000 --problem n=0 --problem n=2000 --output r.json")
    written = json.loads(Path("r.json").read_text())
    jsonschema.validate(written, rules)
    assert sorted(result["invalidity"] for result in written["results"]) == 2 * ["compile"] + 6 * ["correct"]


def browse(browser, name):
    """What harness.js sees in the page. Chromium logs every error, and every request that the policy blocks."""
    page = Path(name).read_text()
    assert "default-src 'none'" in page
    harness = Path(__file__).with_name("harness.js").read_text()
    Path("test.html").write_text(page.replace("</body>", f'<script type="module">{harness}</script></body>'))
    flags = "--headless --no-sandbox --disable-gpu --enable-logging=stderr --window-size=400,800 --dump-dom"
    done = subprocess.run(
        [
            browser,
            *flags.split(),
            f"--user-data-dir={Path.cwd()}/profile",
            Path("test.html").resolve().as_uri(),
        ],
        capture_output=True,
        text=True,
        check=True,
        timeout=120,
    )
    assert "CONSOLE" not in done.stderr, done.stderr
    seen = json.loads(urllib.parse.unquote(re.search(r"SEEN (\S+) END", done.stdout)[1]))
    assert seen["elements"] == 3  # The data, the page's script and the harness.
    assert not any(view["overflows"] for view in seen["views"])
    return seen["views"]


def page():
    browser = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    if not browser:
        skip("Chromium is not installed")
    shutil.copy("axpy.toml", f"{NAME}.toml")
    run(f"tune {NAME}.toml")
    run(f"tune {NAME}.toml --budget 1", gpu="<img>")
    run("tune broken.toml", 1)
    lines = (f"{i},<img src=x>,{1 + i / 100},ok\n" for i in range(120))
    Path("other.csv").write_text("MICROS,</script>,time_ms,status\n-5,=1+1,,crashed\n" + "".join(lines))
    run("report cache.db other.csv")
    *own, other = browse(browser, "report.html")
    broken, short, whole = sorted(own, key=lambda view: (len(view["trials"]), len(view["sections"])))

    assert whole["heading"] == f"{NAME} n=1000"
    assert whole["sections"] == ["summary", "progress", "spread", "effects", "gpus", "trials"]
    assert re.fullmatch(
        r"The winner takes 90\.\d+ µs, [23]\.\d\d\xd7 as fast as the default\.", whole["verdict"]
    )
    assert [row[0] for row in whole["trials"]] == ["ok, winner", "ok, default", "ok", "compile_error"]
    assert "<script>alert(2)</script>" in whole["trials"][-1][-1]
    assert whole["rising"] == whole["falling"][::-1] == ["-1", "90", "270", "1000"]
    assert whole["filtered"] in (["compile_error"], ["ok", "ok, default", "ok, winner"])
    here, there, *winners = whole["gpus"]
    assert (here[0], here[2]) == ("A", "not tried")
    assert winners == [["A", "90"], ["<img>", "270"]]
    assert there[0] == "<img>" and re.search(r"\([23]\.\d\d\xd7\)", there[1])
    assert short["verdict"].endswith("is the default.")
    assert broken["verdict"] == "No configuration worked."

    assert other["titles"] == ["Status", "Time (ms)", "MICROS", "</script>", "Reason"]
    assert other["sections"] == ["summary", "spread", "effects", "trials"]
    assert other["rising"][:3] == ["-5", "0", "1"]
    assert other["falling"] + other["next"] == [str(i) for i in range(119, 19, -1)]

    for name, times in [("before", [100, 200]), ("after", [110])]:
        Path(f"{name}.toml").write_text(
            f"bytes = '1e6 * n'\nobjective.versus = 'error'\n{SPEC}MICROS = {times}"
        )
    run("compare before.toml after.toml --output changes.html", 1)
    after, _ = browse(browser, "changes.html")
    assert after["sections"][:3] == ["summary", "limits", "front"]
    assert "suspect" in after["limits"]
    assert [row[0] for row in after["front"]] == ["winner"]
    assert after["changes"][0][-3:] == ["+10.0%", "\xb10.0%", "worse"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("axpy.cu").write_text(SOURCE, encoding="latin-1")
        Path("axpy.toml").write_text(SPEC + "MICROS = [270, 90, 1000, -1]")
        Path(f"{NAME}.toml").write_text(SPEC + f"MICROS = [100, -1]\nstatus = {json.dumps(WORDS)}")
        Path("broken.toml").write_text(SPEC + "MICROS = [-1]")
        {"files": files, "schema": schema, "page": page}[sys.argv[1]]()
