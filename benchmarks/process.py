"""The cost of one fresh process."""

import os
import resource
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
SYMBAYES = (sys.executable, "-m", "symbayes")


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    output: str
    status: int


def cost(*command: str | Path, typed: str = "", limit: int = 600) -> Cost:
    """Run a command with `typed` as its input, for at most `limit` seconds of CPU time."""
    with tempfile.TemporaryFile("w+") as output:
        child = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            text=True,
            stdout=output,
            stderr=subprocess.DEVNULL,
            cwd=ROOT,
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (limit, limit)),
        )
        assert child.stdin is not None
        with child.stdin:
            child.stdin.write(typed)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        output.seek(0)
        return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read(), child.returncode)
