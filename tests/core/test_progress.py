"""What a user sees while work is silent."""

import os
import subprocess
import sys

import pytest

# It ends when told to, so that nothing here depends on the machine's speed.
STAGE = """
from enmhw.cli import console
from enmhw.progress import status
console.show_progress()
status("starting")
status("compiling")
input()
console.say("done")
"""


@pytest.mark.parametrize("channel", [os.pipe, os.openpty] if hasattr(os, "openpty") else [os.pipe])
def test_the_latest_status_appears_and_counts_the_seconds(channel):
    ours, theirs = channel()
    with subprocess.Popen([sys.executable, "-c", STAGE], stdin=subprocess.PIPE, stderr=theirs) as child:
        os.close(theirs)
        seen = b""
        while b" s)" not in seen:
            seen += (more := os.read(ours, 100))
            assert more
        child.communicate(b"\n")
    os.close(ours)
    assert b"compiling (" in seen
