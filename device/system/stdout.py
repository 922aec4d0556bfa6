"""Keep standard output for the program's own lines, whatever its libraries print."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TextIO


@contextmanager
def reserved_stdout() -> Iterator[TextIO | None]:
    """Yield standard output, and send everything else that is printed to standard error.

    ONNX Runtime prints its GPU troubles from Python, and a Jetson's camera prints from C, straight
    to descriptor 1. That descriptor is never given back, since C empties its buffer only on exit.
    """
    output = sys.stdout
    if output:
        output.flush()
    with redirect_stdout(sys.stderr):
        if output is not sys.__stdout__ or output is None:  # so descriptor 1 does not lead to it
            yield output
            return
        aside = sys.stderr.fileno() if sys.stderr else os.open(os.devnull, os.O_WRONLY)
        with os.fdopen(os.dup(1), "w", encoding="utf-8", errors="backslashreplace") as reserved:
            os.dup2(aside, 1)
            yield reserved
