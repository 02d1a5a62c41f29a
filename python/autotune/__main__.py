"""The `autotune` command."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from . import _core


def main() -> NoReturn:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = str(Path(_core.__file__).with_name("autotune"))
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
