"""Runs millrace-orbitals, whose path is the first argument, against known spectra and NumPy."""

import itertools
import json
import unittest
from pathlib import Path

import numpy as np

from app_fixture import AppTest

MAPPERS = Path(__file__).resolve().parents[2] / "apps/orbitals/mappers.hpp"

# The characteristic values of Mathieu's equation for q = 1. Those of even order have period π.
MATHIEU = {"a0": -0.45513860, "b1": -0.11024882, "a1": 1.85910807, "b2": 3.91702477, "a2": 4.37130098}


def separable(count, *axes):
    """The lowest sums of one characteristic value, from those named, for each axis."""
    levels = [[MATHIEU[name] for name in axis.split()] for axis in axes]
    return sorted(map(sum, itertools.product(*levels)))[:count]


class Crystal:
    """The app's Hamiltonian as dense matrices, straight from its matrix elements."""

    def __init__(self, cutoff, cells=1, amplitude=1, k_point=(0, 0, 0), cation=(0, 0), anion=(0, 0)):
        given = {"cutoff": [cutoff], "cells": [cells], "amplitude": [amplitude], "k-point": k_point,
                 "cation": cation, "anion": anion}
        self.flags = " ".join(f"--{flag} {' '.join(map(str, given[flag]))}" for flag in given)

        reach = int(np.sqrt(cutoff) * cells / 2) + 2
        miller = np.array(list(itertools.product(range(-reach, reach + 1), repeat=3)))
        momenta = 2 * (miller + k_point) / cells
        inside = (momenta**2).sum(1) <= cutoff + 1e-9
        miller, momenta = miller[inside], momenta[inside]
        squares = (momenta**2).sum(1)
        self.kinetic = np.diag(squares)
        apart = np.abs(miller[:, None] - miller[None])
        self.local = amplitude * ((apart.sum(2) == cells) & (apart.max(2) == cells))

        corners = np.array(list(itertools.product(range(cells), repeat=3)))[:, ::-1]
        self.projectors = []
        self.channels = np.zeros((4, len(miller), len(miller)), complex)
        for site, width, (s, p) in [(0, 0.4, cation), (0.25, 0.6, anion)]:
            gaussian = (4 * np.pi * width**2) ** 0.75 * np.exp(-squares * width**2 / 2)
            shapes = np.vstack([gaussian, np.sqrt(2) * width * momenta.T * gaussian])
            shifts = np.exp(-1j * np.pi * momenta @ (corners + site).T) / (np.pi * cells) ** 1.5
            self.projectors.append(shapes[:, :, None] * shifts)
            for channel, strength, beta in zip(self.channels, [s, p, p, p], self.projectors[-1]):
                channel += strength * beta @ beta.conj().T
        self.energies, self.orbitals = np.linalg.eigh(self.kinetic + self.local + self.channels.sum(0))


class Orbitals(AppTest):
    def assert_near(self, actual, expected, tolerance=1e-9):
        np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)

    def test_a_cosine_gives_sums_of_mathieus_characteristic_values(self):
        even, odd = "a0 b2 a2", "b1 a1"
        for flags, expected in [
            ("", separable(10, even, even, even)),
            ("--staged --bands 5 --cutoff 110 --k-point 0.5 0 -0.5", separable(5, odd, even, odd)),
        ]:
            with self.subTest(flags=flags):
                report = self.report(flags)
                self.assertEqual(report["status"], "converged")
                self.assertLessEqual(max(report["residuals"]), 1e-7)
                self.assert_near(report["energies"], expected, 1e-6)

    def test_free_electrons_fill_whole_shells_from_any_start(self):
        for seed in range(3):
            report = self.report(f"--amplitude 0 --cutoff 30 --bands 21 --seed {seed} --staged")
            self.assert_near(report["energies"], [0] + 6 * [4] + 12 * [8] + 2 * [12])

    def test_the_lowest_bands_are_numpys(self):
        for crystal, bands, flags in [
            (Crystal(40), 1, "--block 1"),
            (Crystal(40), 4, "--spare-bands 0 --block 3"),
            (Crystal(40, amplitude=0.01), 8, ""),
            (Crystal(60, amplitude=-20, k_point=(0.1, 0.2, 0.3)), 6, "--block 5"),
            (Crystal(40, cation=(-30, 50), anion=(8, -12)), 9, "--block 100"),
            (Crystal(10, cells=2, amplitude=0.5, anion=(-2, 1)), 12, ""),
            (Crystal(8, cation=(1, 2)), 19, ""),
            (Crystal(8, cation=(1, 2)), 12, ""),
            (Crystal(0, anion=(3, 0)), 1, ""),
        ]:
            for staging in ["", "--staged"]:
                with self.subTest(crystal=crystal.flags, flags=flags, staging=staging):
                    report = self.report(f"{crystal.flags} --bands {bands} {flags} {staging}")
                    self.assertEqual(report["plane_waves"], len(crystal.energies))
                    self.assert_near(report["energies"], crystal.energies[:bands])

    def test_expectation_values_are_numpys(self):
        crystal = Crystal(9, cells=2, k_point=(0.1, -0.25, 0.4), cation=(-3, 2), anion=(1, -2))
        psi = crystal.orbitals[:, :7]

        def expected(operator):
            return np.trace(psi.conj().T @ operator @ psi).real

        for staging in ["", "--staged"]:
            report = self.report(f"{crystal.flags} --bands 7 --block 3 --tolerance 1e-10 {staging}")
            self.assert_near(report["electrons"], 7)
            self.assert_near(report["kinetic_energy"], expected(crystal.kinetic), 1e-7)
            self.assert_near(report["local_energy"], expected(crystal.local), 1e-7)
            self.assert_near(report["nonlocal_energy"], list(map(expected, crystal.channels)), 1e-7)
            for species, beta in zip(["cation", "anion"], crystal.projectors):
                populations = (np.abs(psi.conj().T @ beta) ** 2).sum((0, 1))
                self.assert_near(report[species + "_populations"], populations, 1e-7)

    def test_a_step_moves_three_small_matrices_whatever_the_basis(self):
        flags = "--staged --bands 4 --spare-bands 4 --tolerance 1e-14"
        for cutoff in [30, 150]:
            short, long = (self.report(f"{flags} --cutoff {cutoff} --max-steps {n}", 1) for n in [1, 3])
            self.assertEqual(long["bytes_per_step"], 16 * (3 * 8 * 8 + 8))
            more = sum(long[key] - short[key] for key in ["bytes_to_device", "bytes_from_device"])
            self.assertEqual(more, 2 * long["bytes_per_step"])
        self.assertLess(long["bytes_from_device"], 16 * long["plane_waves"] * 8 / 2)

    def test_the_report_names_the_arrays_and_spares_the_json(self):
        flags = "--cutoff 20 --staged --report"
        self.assertIn("rotation", self.run_app(flags).stdout)
        done = self.run_app(flags + " --json")
        self.assertIn("rotation", done.stderr)
        self.assertEqual(json.loads(done.stdout)["status"], "converged")

    def test_not_converging_is_a_failure_with_a_result(self):
        report = self.report("--cutoff 40 --max-steps 1", 1)
        self.assertEqual((report["status"], report["steps"]), ("step limit", 1))
        self.assertGreater(max(report["residuals"]), 1e-7)
        done = self.run_app("--cutoff 40 --max-steps 0", 1)
        self.assertIn("NOT CONVERGED", done.stdout)
        self.assertIn("--max-steps", done.stderr)

    def test_a_run_that_cannot_work_says_why(self):
        self.assert_refused([
            ("--cutoff 1e6 --cells 16", 1, "GiB of memory"),
            ("--cutoff 4 --bands 8", 1, "7 plane waves, too few for 8 bands"),
            ("--cutoff 0 --k-point 0.5 0.5 0.5", 1, "0 plane waves"),
            ("--bands 0", 2, "--bands"),
            ("--bands 99999999999999999999", 2, "--bands"),
            ("--block 0", 2, "--block"),
            ("--cells 1.5", 2, "--cells"),
            ("--cutoff -1", 2, "not a number from"),
            ("--cutoff inf", 2, "not a number from"),
            ("--cutoff ''", 2, "not a number from"),
            ("--amplitude nan", 2, "not a number from"),
            ("--tolerance 0", 2, "not a number from"),
            ("--k-point 0 0 nan", 2, "not a number from"),
            ("--k-point 0 0", 2, "--k-point"),
            ("--anion 1", 2, "--anion"),
            ("--memory-limit 1GiB", 2, "--memory-limit"),
        ])

    def test_progress_shows_only_on_a_terminal(self):
        self.assertNotIn("%", self.run_app("--cutoff 20").stderr)
        self.assertIn(b"%", self.on_terminal("--cutoff 20")[1])

    def test_the_six_types_take_at_most_45_lines_of_mappers(self):
        lines = MAPPERS.read_text(encoding="utf-8").splitlines()
        last = max(i for i, line in enumerate(lines) if line == "};")
        self.assertLessEqual(last - lines.index("template <>") + 1, 45)


unittest.main()
