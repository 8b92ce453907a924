"""The process behind `ptfhard` and `python -m ptfhard`."""

import atexit
import gc

from ptfhard.cli import main
from ptfhard.threads import own_the_process


def run() -> None:
    """Run the command line."""
    # Importing numba and SciPy makes very many lasting objects. Sweeping them again and again,
    # and once more at exit, is a large part of a short command's time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    own_the_process()
    main(prog_name="ptfhard")


if __name__ == "__main__":
    run()
