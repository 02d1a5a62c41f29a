"""y += a * x, for a GPU and for the stand-in driver, which follows `axpy_script` instead of the code."""

import threading
import time
from pathlib import Path

SOURCE = """
__device__ int axpy_script[4] = {1, 0, BLOCK == 256 ? 100 : 300, 0};
extern "C" __global__ void axpy(long long n, float a, const float* x, float* y) {
  const long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
  if (i < n && axpy_script[0]) y[i] += a * x[i];
}
"""

HEAD = (Path(__file__).resolve().parents[1] / "support/axpy_head.toml").read_text()
SPEC = f"""{HEAD}
[launch]
block = "BLOCK"
grid = "ceil_div(n, BLOCK)"
[params]
BLOCK = [128, 256]
"""

MODES = ["best-known", "tune", "background", "pinned"]


def load(session):
    return session.kernel_from_text(SPEC, SOURCE)


def turns_of_another_thread(work):
    """A call that kept the GIL would leave the other thread a turn or two, at its ends."""
    turns, done = [], threading.Event()

    def count():
        while not done.is_set():
            turns.append(None)
            time.sleep(0.0002)

    thread = threading.Thread(target=count)
    thread.start()
    try:
        before = len(turns)
        work()
        return len(turns) - before
    finally:
        done.set()
        thread.join()
