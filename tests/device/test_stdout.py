import subprocess
import sys

import pytest

PROGRAM = """
import ctypes, os
from hereabouts.device.system.stdout import reserved_stdout

with reserved_stdout() as output:
    print("from Python")
    os.write(1, b"to the descriptor\\n")
    ctypes.CDLL(None).printf(b"GST_ARGUS: held in a buffer until the exit\\n")
    output.buffer.write(b"{}\\n")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="loads the C library")
@pytest.mark.parametrize(("redirection", "lines_aside"), [("", 3), ("2>&-", 0)])
def test_what_libraries_print_stays_out_of_the_events(redirection, lines_aside):
    command = ["sh", "-c", f'"$0" -c "$1" {redirection}', sys.executable, PROGRAM]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stdout == "{}\n"
    assert len(result.stderr.splitlines()) == lines_aside
