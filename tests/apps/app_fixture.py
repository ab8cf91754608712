"""What the tests of the apps share. The first argument is the path of the app."""

import json
import os
import pty
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

APP = os.path.abspath(sys.argv.pop(1))
os.environ.update(OMP_PROC_BIND="false", OMP_WAIT_POLICY="passive")


class AppTest(unittest.TestCase):
    """Each test runs in an empty folder."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)

    def run_app(self, flags, code=0):
        done = subprocess.run([APP, *shlex.split(flags)], capture_output=True, text=True, timeout=120)
        self.assertEqual(done.returncode, code, done.stderr)
        return done

    def report(self, flags, code=0):
        return json.loads(self.run_app("--json " + flags, code).stdout, parse_constant=self.fail)

    def on_terminal(self, flags):
        """The report, and what a terminal on standard error shows."""
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        done = subprocess.run([APP, "--json", *shlex.split(flags)], stdout=subprocess.PIPE,
                              stderr=terminal, check=True, timeout=120)
        os.set_blocking(screen, False)
        return json.loads(done.stdout), os.read(screen, 65536)

    def assert_refused(self, cases):
        """Each (flags, exit code, cause) prints only its cause, and leaves the folder as it was."""
        def contents():
            return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

        before = contents()
        for flags, code, cause in cases:
            with self.subTest(flags=flags):
                done = self.run_app(flags, code)
                self.assertIn(cause, done.stderr)
                self.assertEqual(done.stdout, "")
                self.assertEqual(contents(), before)
