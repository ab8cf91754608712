"""Usage: archive_test.py CPACK SOURCE BUILD

Makes the archive, unpacks it far from both trees, and runs its apps there.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CPACK, SOURCE, BUILD = sys.argv[1:4]
SMALL_RUNS = {
    "millrace-heat": "--size 20 20 --steps 5 --output heat.png",
    "millrace-hydro": "--size 16 16 --steps 2 --compare",
    "millrace-laplace": "--size 16",
    "millrace-orbitals": "--bands 2 --cutoff 20",
    "millrace-qcd": "--size 4 4 4 4",
    "millrace-solve": "a.mtx",
    "millrace-stencil": "--size 16 16 16 --staged --compare",
}
MATRIX = "%%MatrixMarket matrix coordinate real symmetric\n2 2 3\n1 1 4\n2 1 -1\n2 2 4\n"


class Archive(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="millrace archive ")
        cls.addClassCleanup(folder.cleanup)
        cls.work = Path(folder.name).resolve()
        with tempfile.TemporaryDirectory() as staging:
            subprocess.run([CPACK, "--config", f"{BUILD}/CPackConfig.cmake", "-B", staging], check=True)
            (archive,) = Path(staging).glob("*.tar.gz")
            subprocess.run(["tar", "-xf", archive], cwd=cls.work, check=True)
        (cls.top,) = cls.work.iterdir()
        (cls.work / "a.mtx").write_text(MATRIX)

    def run_app(self, app, flags, **environment):
        result = subprocess.run([app, *flags.split(), "--json"], cwd=self.work, text=True,
                                capture_output=True, env=os.environ | environment)
        self.assertEqual(result.returncode, 0, result.stderr)
        return json.loads(result.stdout)

    def test_it_holds_every_app_that_was_built(self):
        built = {app.name for app in Path(BUILD, "bin").iterdir()} & SMALL_RUNS.keys()
        self.assertEqual({app.name for app in (self.top / "bin").iterdir()}, built)

    def test_an_app_gives_its_reference_value_through_a_link(self):
        link = self.work / "heat"
        link.symlink_to(self.top / "bin/millrace-heat")
        result = self.run_app(link, "--size 200 200 --steps 500")
        self.assertAlmostEqual(result["mean"], 55.186341638125, places=10)

    def test_no_app_loads_or_seeks_a_file_where_it_was_built(self):
        for app in (self.top / "bin").iterdir():
            with self.subTest(app.name):
                self.run_app(app, SMALL_RUNS[app.name], LD_DEBUG="libs", LD_DEBUG_OUTPUT=app.name)
                log = "".join(part.read_text() for part in self.work.glob(f"{app.name}.*"))
                loaded = re.findall(r"calling init: (.+)", log)
                self.assertTrue(loaded)
                for file in map(os.path.realpath, loaded + re.findall(r"trying file=(.+)", log)):
                    for tree in SOURCE, BUILD:
                        self.assertFalse(Path(file).is_relative_to(Path(tree).resolve()), file)
                # These may have come from a third place.
                for file in loaded:
                    if Path(file).name.startswith(("ld-linux", "libc.so", "libkokkos")):
                        self.assertTrue(file.startswith((str(self.top), "/lib", "/usr/lib")), file)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
