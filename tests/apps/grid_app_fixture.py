"""What the tests that take either millrace-laplace or millrace-heat share."""

import json
import os
import re
import shlex
import signal
import struct
import subprocess
import time
from pathlib import Path

import numpy as np

from app_fixture import APP, AppTest

NAME = Path(APP).name.removeprefix("millrace-")
IS_LAPLACE = NAME == "laplace"
EFFORT = float(os.environ.get("MILLRACE_TEST_EFFORT", 1))
# Threads gain nothing on such small grids.
os.environ["OMP_NUM_THREADS"] = "1"

ENDLESS = "--size 90 70 " + ("--tolerance 0 --omega 0.001 --chunk 50 --max-sweeps" if IS_LAPLACE
                             else "--steps") + " 1000000000000"
# The keys that must not depend on how a run was cut up.
RESULTS = (["size", "method", "omega", "status", "sweeps", "change", "mean", "residual"] if IS_LAPLACE
           else ["size", "steps", "initial_mean", "mean", "colour_scale"])


def until(count):
    """The flag that ends a run after so many sweeps or steps, and its exit code."""
    return (f"--max-sweeps {count}", 3) if IS_LAPLACE else (f"--steps {count}", 0)


def write_problems():
    """Writes inputs, and returns the flags of problems that use each method and each reader."""
    u, f = np.random.default_rng(1).normal(size=(2, 101, 37))
    np.save("u.npy", np.asfortranarray(u, "f4"))
    np.save("f.npy", f)
    np.savetxt("u.dat", u, header="101 37")
    if IS_LAPLACE:
        return ["--size 103 41 --tolerance 0.7",
                "--input u.npy --rhs f.npy --spacing 0.5 --method sor --schedule plain",
                "--input f.npy --rhs u.npy --omega 0.9 --schedule tiled-norec --chunk 30 --tolerance 0.02"]
    return ["--size 103 41 --steps 50", "--input u.npy --steps 33", "--input u.dat --steps 41"]


def saved_count(path="run.ckpt"):
    """The sweeps or steps in a checkpoint, or -1 if there is none."""
    if not os.path.exists(path):
        return -1
    data = Path(path).read_bytes()
    words, = struct.unpack_from("<Q", data, 56)
    return struct.unpack_from("<q", data, 64 + (8 * (words - 3) if IS_LAPLACE else 0))[0]


def temporaries():
    return [name for name in os.listdir() if name.startswith(".millrace-")]


class GridTest(AppTest):
    def command(self, flags, ranks=1):
        assert ranks == 1
        return [APP, *shlex.split(flags)]

    def start(self, flags, ranks=1):
        # A shell makes its background jobs ignore SIGINT.
        process = subprocess.Popen(self.command(flags, ranks), stdin=subprocess.DEVNULL,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                                   preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill if ranks == 1 else process.terminate)
        return process

    def finish(self, process, code=0):
        """Returns the standard output and error of the process."""
        out, err = process.communicate(timeout=300)
        self.assertEqual(process.returncode, code, err)
        return out, err

    def wait_for(self, process, condition):
        """Returns whether the condition came true before the process ended."""
        deadline = time.monotonic() + 120
        while process.poll() is None:
            if condition():
                return True
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.0002)
        return False

    def result(self, flags, ranks=1, code=0, output="out.npy"):
        """The report, with the output's bytes."""
        out, _ = self.finish(self.start(f"--json --output {output} {flags}", ranks), code)
        self.assertEqual(temporaries(), [])
        return {**json.loads(out), "bytes": Path(output).read_bytes()}

    def assert_same(self, result, expected):
        self.assertEqual({key: result[key] for key in RESULTS}, {key: expected[key] for key in RESULTS})
        self.assertTrue(result["bytes"] == expected["bytes"], "the outputs differ")

    def least_limit(self, flags, ranks=1):
        _, err = self.finish(self.start(f"{flags} --staged --memory-limit 1", ranks), 1)
        return int(re.search(r"at least (\d+)", err)[1])
