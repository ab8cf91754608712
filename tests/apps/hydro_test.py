"""Runs millrace-hydro, whose path is the first argument, against Sod's published solution."""

import os
import unittest
from pathlib import Path

import numpy as np

from app_fixture import AppTest
from picture import read_png

STAR_PRESSURE, STAR_VELOCITY = 0.30313, 0.92745
# The densities on the two sides of the contact.
EXPANDED, SHOCKED = 0.42632, 0.26557


class Hydro(AppTest):
    def on_gpu(self):
        return self.report("--size 2 2 --steps 0")["space"] == "Cuda"

    def test_sods_tube_converges_to_the_published_solution(self):
        coarse, fine = (self.report(f"--problem sod --size {n} 2 --frames f{n}") for n in (50, 100))
        self.assertEqual(fine["time"], 0.2)
        # A scheme of first order has three times this error.
        self.assertLess(fine["l1_error"], 0.005)
        self.assertLess(fine["l1_error"], 0.55 * coarse["l1_error"])
        for key, published in ("star_pressure", STAR_PRESSURE), ("star_velocity", STAR_VELOCITY):
            self.assertAlmostEqual(fine["exact_" + key], published, delta=5e-6)
            self.assertAlmostEqual(fine[key], published, delta=1e-3)
        pixels, _ = read_png(max(Path("f100").iterdir()))
        np.testing.assert_allclose((pixels[:, [5, 58, 77, 95]] + 0.5) / 256,
                                   [[1, EXPANDED, SHOCKED, 0.125]] * 2, atol=0.004)

    def test_the_tube_is_the_same_along_every_axis(self):
        first = self.report("--problem sod --size 25 2")
        for size, axis in ("3 25", "y"), ("25 2 3", "x"), ("3 25 2", "y"), ("2 3 25", "z"):
            with self.subTest(size=size):
                report = self.report(f"--problem sod --size {size} --axis {axis}")
                for key in "steps", "l1_error", "star_pressure", "star_velocity":
                    self.assertAlmostEqual(report[key], first[key], places=12)

    def test_the_exact_solution_ends_when_the_shock_reaches_the_wall(self):
        self.assertEqual(self.report("--problem sod --size 8 2 --steps 0")["l1_error"], 0)
        self.assertNotIn("l1_error", self.report("--problem sod --size 8 2 --time 0.29"))

    def test_the_walls_keep_mass_and_energy(self):
        for size in "14 11", "8 3 9":
            with self.subTest(size=size):
                report = self.report(f"--size {size} --time 0.7")
                for key in "mass", "energy":
                    self.assertAlmostEqual(report[key] / report["initial_" + key], 1, places=13)
        report = self.report("--problem sod --size 5 2 3 --steps 9")
        self.assertAlmostEqual(report["mass"], 0.5625 * 6 / 25, places=14)
        self.assertAlmostEqual(report["energy"], 1.375 * 6 / 25, places=14)

    def test_spilled_fields_give_the_bits_of_plain_kokkos(self):
        # A GPU's pages are 512 times as large as a CPU's.
        on_gpu = self.on_gpu()
        sizes = ("1500 1100", "110 100 120") if on_gpu else ("64 48", "12 10 14")
        budget = "128MiB" if on_gpu else "256KiB"
        for size in sizes:
            for hint in "", "--no-discard":
                with self.subTest(size=size, hint=hint):
                    report = self.report(f"--size {size} --steps 4 --warm-up 2 --compare --staged "
                                         f"--device-budget {budget} {hint}")
                    self.assertIs(report["matches_plain"], True)
                    self.assertGreater(report["spilled_bytes"], report["field_bytes"] / 3)
                    self.assertAlmostEqual(report["cells_per_second"] * report["steady_seconds"] / report["cells"], 2)

    def test_the_checksum_sees_a_small_change(self):
        sums = {self.report(f"--size 12 12 --time {time}")["checksum"] for time in (1e-3, 1e-3 + 1e-15)}
        self.assertEqual(len(sums), 2)

    def test_the_plain_build_may_have_another_size(self):
        text = self.run_app("--size 12 9 --steps 7 --compare --plain-size 6 5 --report").stdout
        for line in "\ncells: 108\n", "\nplain_cells: 30\n", "\nspeed_ratio: ", " flux_energy\n":
            self.assertIn(line, text)
        self.assertNotIn("matches_plain", text)

    def test_frames_are_written_at_the_interval_and_at_the_end(self):
        self.report("--size 10 3 8 --steps 5 --frames a/b --every 2")
        self.assertEqual(sorted(os.listdir("a/b")), [f"hydro_00000{step}.png" for step in (0, 2, 4, 5)])
        self.assertEqual(read_png("a/b/hydro_000005.png")[0].shape, (8, 10))

    def test_a_large_grid_is_averaged_into_a_smaller_picture(self):
        self.report("--problem sod --axis y --size 4 2050 --steps 0 --frames .")
        # The 1025 cells of the left half end within a block of three.
        column = [255] * 341 + [int(256 * 2.125 / 3)] + [32] * 342
        np.testing.assert_array_equal(read_png("hydro_000000.png")[0].T, [column] * 2)

    def test_bad_options_are_refused(self):
        Path("file").touch()
        self.assert_refused([
            ("--size 8", 2, "--size"),
            ("--size 8 8 8 8", 2, "--size"),
            ("--size 8 1", 2, "from 2 to"),
            ("--problem wind", 2, "blast,sod"),
            ("--axis y", 2, "needs --problem sod"),
            ("--problem sod --axis z", 2, "three numbers"),
            ("--time nan", 2, "not a number"),
            ("--steps -1", 2, "not a whole number"),
            ("--every 5", 2, "requires --frames"),
            ("--plain-size 8 8", 2, "requires --compare"),
            ("--compare --plain-size 8 8 8", 2, "as many numbers"),
            ("--device-budget much", 2, "--device-budget: 'much' is not a size"),
            ("--device-budget 1KiB", 1, "budget"),
            ("--frames file", 1, "cannot make the folder"),
            ("--size 1000000000 1000000000 1000000000", 1, "cannot hold" if self.on_gpu() else "the fields need"),
            ("--compare --plain-size 50000 50000", 1, "--plain-size"),
        ])


if __name__ == "__main__":
    unittest.main()
