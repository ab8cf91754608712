"""Runs millrace-stencil, whose path is the first argument, against NumPy."""

import gzip
import json
import os
import signal
import subprocess
import time
import unittest
from pathlib import Path

import numpy as np

from app_fixture import APP, AppTest


def stencil(u, steps):
    for _ in range(steps):
        v = u.copy()
        mid = slice(1, -1)
        x = u[:-2, mid, mid] + u[2:, mid, mid]
        y = u[mid, :-2, mid] + u[mid, 2:, mid]
        z = u[mid, mid, :-2] + u[mid, mid, 2:]
        v[mid, mid, mid] = (x + z + y + u[mid, mid, mid]) / u.dtype.type(7)
        u = v
    return u


def volume(shape=(19, 23, 17), dtype="f8", order="C"):
    return np.asarray(np.random.default_rng(1).normal(size=shape), dtype=dtype, order=order)


class Stencil(AppTest):
    def test_files_of_each_type_and_order_give_numpys_bits(self):
        for dtype, order, steps in [("f4", "C", 1), ("f4", "F", 2), ("f8", "C", 3), ("f8", "F", 0)]:
            for staging in ["", "--staged --memory-limit 64KiB"]:
                with self.subTest(dtype=dtype, order=order, staging=staging):
                    u = volume(dtype=dtype, order=order)
                    np.save("in.npy", u)
                    report = self.report(
                        f"--input in.npy --output out.npy --steps {steps} --compare {staging}")
                    result = np.load("out.npy")
                    np.testing.assert_array_equal(result, stencil(u, steps))
                    self.assertEqual((result.dtype, result.strides), (u.dtype, u.strides))
                    self.assertIs(report["matches_plain"], True)
                    self.assertEqual(sorted(os.listdir()), ["in.npy", "out.npy"])
                    if staging:
                        self.assertLessEqual(report["peak_bytes"], 65536)
                        self.assertEqual(report["bytes_to_device"], steps * u.nbytes)

    def test_thin_and_empty_volumes_and_nans_pass_through(self):
        with_nan = volume()
        with_nan[5, 5, 5] = np.nan
        for u in [volume((1, 9, 9)), volume((5, 2, 7)), volume((3, 3, 3)), volume((4, 0, 4)), with_nan]:
            np.save("in.npy", u)
            self.run_app("--input in.npy --output out.npy --staged --steps 2 --compare")
            np.testing.assert_array_equal(np.load("out.npy"), stencil(u, 2))

    def test_every_version_of_the_format_is_read(self):
        for version in [(1, 0), (2, 0), (3, 0)]:
            with open("in.npy", "wb") as file:
                np.lib.format.write_array(file, volume(), version)
            self.run_app("--input in.npy --output out.npy")
            np.testing.assert_array_equal(np.load("out.npy"), stencil(volume(), 1))

    def test_it_makes_a_field_of_the_given_size(self):
        self.run_app("--size 12 30 21 --steps 0 --output start.npy")
        report = self.report("--size 012 30 21 --output end.npy --staged --kokkos-num-threads=1")
        self.assertEqual(report["shape"], [12, 30, 21])
        self.assertGreater(report["seconds"], 0)
        self.assertGreater(np.load("start.npy").std(), 0.1)
        np.testing.assert_array_equal(np.load("end.npy"), stencil(np.load("start.npy"), 1))

    def test_the_output_may_be_the_input_or_a_link_and_keeps_its_permissions(self):
        np.save("u.npy", volume())
        os.chmod("u.npy", 0o640)
        os.symlink("u.npy", "link.npy")
        self.run_app("--input u.npy --output link.npy --staged --steps 2")
        np.testing.assert_array_equal(np.load("u.npy"), stencil(volume(), 2))
        self.assertTrue(os.path.islink("link.npy"))
        self.assertEqual(os.stat("u.npy").st_mode & 0o777, 0o640)

    def test_a_bad_file_names_its_cause_and_spares_the_output(self):
        def saved(array):
            np.save("in.npy", array)
            return Path("in.npy").read_bytes()

        good = saved(volume())
        huge = b"(9999999999, 9999999999, 9)}"
        cases = [
            (b"", "is empty"),
            (good[:4], "truncated"),
            (good[:40], "truncated"),
            (good[:-1], "needs 59432 bytes of data, but the file has 59431"),
            (good.replace(b"\n", b"\r\n"), "too long"),
            (b"1 2 3\n", "not a NumPy"),
            (gzip.compress(good), "compressed"),
            (b"PK\x03\x04", ".npz"),
            (good[:6] + b"\x09" + good[7:], "version 9.0"),
            (good.replace(b"'shape'", b"'shope'"), "no valid 'shape'"),
            (good.replace(b"(19, 23, 17), }".ljust(len(huge)), huge), "too large"),
            (saved(volume(dtype="i4")), "dtype '<i4'"),
            (saved(volume(dtype=">f8")), "big-endian"),
            (saved(np.zeros((2, 2, 2), dtype=[("a", "f8")])), "structured"),
            (saved(volume((4, 5))), "(4, 5) is not that of a 3D volume"),
        ]
        Path("out.npy").write_text("precious")
        for content, cause in cases:
            with self.subTest(cause=cause):
                Path("in.npy").write_bytes(content)
                self.assertIn(cause, self.run_app("--input in.npy --output out.npy", 1).stderr)
                self.assertEqual(Path("out.npy").read_text(), "precious")

    def test_a_run_that_cannot_work_says_why_and_leaves_nothing(self):
        os.symlink("out.npy", "link")
        self.assert_refused([
            ("--size 99 99 99 --staged --memory-limit 1KiB --output out.npy", 1, "at least"),
            ("--size 99999 99999 99999", 1, "GiB of memory"),
            ("--input absent.npy", 1, "No such file"),
            ("--size 4 4 4 --output absent/out.npy", 1, "cannot write absent/out.npy"),
            ("--size 4 4 4 --output .", 1, "not a regular file"),
            ("--size 4 4 4 --output same --trace ./same", 2, "would overwrite"),
            ("--size 4 4 4 --output out.npy --trace link", 2, "would overwrite"),
            ("--input /dev/stdout --trace trace.json", 1, "/dev/stdout is not a regular file"),
            ("--size 4 4 4 --output /dev/stdout", 1, "/dev/stdout: it is not a regular file"),
            ("--input '' --output out.npy", 2, "name is empty"),
            ("--output ''", 2, "name is empty"),
            ("--size 4 4", 2, "--size"),
            ("--size 4 4 0", 2, "--size"),
            ("--steps -1", 2, "--steps"),
            ("--memory-limit -5MiB", 2, "not a size"),
            ("--memory-limit lots", 2, "not a size"),
        ])

    def test_an_interrupt_spares_the_output(self):
        Path("out.npy").write_text("precious")
        flags = "--size 40 40 40 --steps 100000000 --staged --output out.npy".split()
        with subprocess.Popen([APP, *flags]) as app:
            # The app sizes its temporary file only after it has set its signal handlers.
            while app.poll() is None and not any(file.stat().st_size for file in Path().glob(".millrace-*")):
                time.sleep(0.01)
            app.terminate()
        self.assertEqual(app.returncode, -signal.SIGTERM)
        self.assertEqual(os.listdir(), ["out.npy"])
        self.assertEqual(Path("out.npy").read_text(), "precious")

    def test_the_trace_has_every_kernel(self):
        report = self.report("--size 40 40 40 --staged --memory-limit 0.3MB --trace trace.json")
        events = json.loads(Path("trace.json").read_text())["traceEvents"]
        self.assertGreater(report["chunks"], 3)
        self.assertEqual(sum(event["name"] == "stencil" for event in events), report["chunks"])

    def test_progress_shows_only_on_a_terminal(self):
        flags = "--size 30 30 30 --steps 2 --staged"
        self.assertNotIn("%", self.run_app(flags).stderr)
        self.assertIn(b"%", self.on_terminal(flags)[1])

    def test_help_lists_the_flags(self):
        self.assertIn("--memory-limit", self.run_app("--help").stdout)


unittest.main()
