"""What the tests of the apps share. The first argument is the path of the app."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import unittest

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
        return json.loads(self.run_app("--json " + flags, code).stdout)
