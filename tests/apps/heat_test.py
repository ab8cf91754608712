"""Runs millrace-heat, whose path is the first argument, against NumPy."""

import os
import re
import shlex
import unittest
from pathlib import Path

import numpy as np

from app_fixture import AppTest
from picture import assert_shows

DATA = os.environ.get("MILLRACE_DATA") and os.path.abspath(os.environ["MILLRACE_DATA"])


def cold_disc(nx, ny):
    i, j = np.indices((nx + 2, ny + 2))
    u = np.where((i - nx // 2 + 1) ** 2 + (j - ny // 2 + 1) ** 2 < (nx / 6) ** 2, 5.0, 65.0)
    u[:, 0], u[:, -1], u[0], u[-1] = 20, 70, 85, 5
    return u


def unknowns_after(u, steps):
    u = u.astype("f8")
    for _ in range(steps):
        laplacian = (np.diff(u, 2, axis=0)[:, 1:-1] + np.diff(u, 2, axis=1)[1:-1]) / 0.01**2
        u[1:-1, 1:-1] += 0.5 * 5e-5 * laplacian
    return u[1:-1, 1:-1]


class Heat(AppTest):
    def test_the_means_are_the_lessons(self):
        report = self.report("")
        self.assertAlmostEqual(report["initial_mean"], 59.763305, delta=1e-6)
        self.assertAlmostEqual(report["mean"], 59.281238917126, delta=1e-10)
        self.assertGreater(report["seconds"], 0)
        text = self.run_app("--size 300 100 --steps 50").stdout
        self.assertAlmostEqual(float(re.search(r"(\S+) at the end", text)[1]), 47.953801558159, delta=1e-10)

    def test_a_terminal_shows_progress_which_moves_no_data(self):
        report, screen = self.on_terminal("--size 200 200 --staged")
        self.assertIn(b"%", screen)
        self.assertAlmostEqual(report["mean"], 55.186341638125, delta=1e-10)
        self.assertEqual(report["bytes_from_device"] // (202 * 202 * 8), 1)

    @unittest.skipUnless(DATA, "MILLRACE_DATA does not name the folder with bottle.dat")
    def test_the_bottle_has_its_reference_means(self):
        report = self.report("--input " + shlex.quote(f"{DATA}/bottle.dat"))
        self.assertAlmostEqual(report["initial_mean"], 86.513850, delta=1e-6)
        self.assertAlmostEqual(report["mean"], 86.560478772439, delta=1e-10)

    def test_frames_share_a_scale_and_only_they_bring_the_field_back(self):
        report = self.report("--size 31 44 --steps 25 --frames a/b --every 10 --output last.png --staged")
        steps = [0, 10, 20, 25]
        self.assertEqual(sorted(os.listdir("a/b")), [f"heat_{step:04}.png" for step in steps])
        for step in steps:
            assert_shows(f"a/b/heat_{step:04}.png", unknowns_after(cold_disc(31, 44), step), 5, 85)
        self.assertEqual(Path("last.png").read_bytes(), Path("a/b/heat_0025.png").read_bytes())
        self.assertEqual((report["frames"], report["colour_scale"]), (4, [5, 85]))
        fields = [report[key] // (33 * 46 * 8) for key in ["bytes_to_device", "bytes_from_device"]]
        self.assertEqual(fields, [1, 3])

    def test_an_array_gets_a_border_that_copies_its_edge(self):
        for shape, dtype, order in [((17, 23), "f4", "F"), ((1, 9), "f8", "C")]:
            u = np.asarray(np.random.default_rng(1).normal(size=shape), dtype, order)
            np.save("u.npy", u)
            self.run_app("--input u.npy --output u.npy --steps 13")
            np.testing.assert_allclose(np.load("u.npy"), unknowns_after(np.pad(u, 1, "edge"), 13),
                                       rtol=0, atol=1e-13)

    def test_text_is_read_as_people_save_it(self):
        for text in [
            b"\xef\xbb\xbf# 2 3\r\n\r\n1\t-2.5\t300 \r\n  4e-2 +5. .6E1",
            b"\n#2\t3\r1 -2.5 3.0D+02 # warm\r# cold\r0.04 5 6\r\r",
            b"# 2 3\n1 -2.5 300 0.04\n5\n6\n",
        ]:
            with self.subTest(text=text):
                Path("u.dat").write_bytes(text)
                self.run_app("--input u.dat --steps 0 --output u.npy")
                np.testing.assert_array_equal(np.load("u.npy"), [[1, -2.5, 300], [0.04, 5, 6]])

    def test_bad_text_is_refused_with_its_line(self):
        cases = [
            (b"", "line 1: the file is empty"),
            (b"1 2\n3 4\n", "line 1: expected '# nx ny'"),
            (b"# 2 -2\n", "line 1: expected '# nx ny'"),
            ("# 1 1\n1\n".encode("utf-16"), "line 1: the file is in UTF-16"),
            (b"# 4294967296 4294967296\n1\n", "line 1: a grid of 4294967296 x 4294967296 needs"),
            (b"# 3 2\n1 2\n3 4\n", "line 3: truncated: the file ends after 4 of 3 x 2"),
            (b"# 1 2\r\n1 2\r\n\r\n3\r\n", "line 4: too many values"),
            (b"# 3 2\n1 2\n3\n4 5 6\n", "line 3: expected a row of 2 values, but found 1"),
            (b"# 3 2\n1 2 3\n4 5 6\n", "line 3: the file has 2 rows of 3 values"),
            (b"# 1 2\n1 1e999\n", "line 2: '1e999' is not finite"),
            (b"# 1 2\n1,5 2,5\n", "line 2: '1,5' is not a number; use decimal points"),
        ]
        for number, (text, _) in enumerate(cases):
            Path(f"{number}.dat").write_bytes(text)
        self.assert_refused((f"--input {number}.dat", 1, f"{number}.dat, {cause}")
                            for number, (_, cause) in enumerate(cases))

    def test_a_failure_comes_early_and_keeps_the_old_output(self):
        np.save("u.npy", np.full((3, 3), 1.7e308))
        os.makedirs("frames/heat_000000000200.png")
        endless = "--steps 100000000000"
        self.assert_refused([
            ("--size 1000000000 1000000000", 1, "GiB of memory"),
            (f"{endless} --output missing/u.png", 1, "cannot write"),
            (f"{endless} --frames u.npy", 1, "cannot make the folder"),
            (f"{endless} --frames frames", 1, "not a regular file"),
            ("--input u.npy --output u.npy", 1, "overflowed"),
            ("--every 5", 2, "--frames"),
        ])


unittest.main()
