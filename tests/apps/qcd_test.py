"""Runs millrace-qcd, whose path is the first argument, against a Dslash in NumPy."""

import json
import os
import re
import unittest
from pathlib import Path

import numpy as np

from app_fixture import AppTest

PAULI = np.array([[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
GAMMA = [np.kron(PAULI[1], sigma) for sigma in PAULI] + [np.kron(PAULI[0], np.eye(2))]
IDENTITIES = {"gamma5_hermiticity", "gauge_covariance", "free_field"}
LINKS_BYTES, SPINOR_BYTES = 576, 192


def dslash(links, psi):
    """With whole 4 x 4 matrices. The axes are t, z, y and x."""
    result = np.zeros_like(psi)
    for mu, gamma in enumerate(GAMMA):
        u, axis = links[..., mu, :, :], 3 - mu
        ahead = np.einsum("...ab,...sb->...sa", u, np.roll(psi, -1, axis))
        behind = np.roll(np.einsum("...ba,...sb->...sa", u.conj(), psi), 1, axis)
        result += (np.eye(4) - gamma) @ ahead + (np.eye(4) + gamma) @ behind
    return result


def noise(*shape):
    random = np.random.default_rng(shape)
    return random.normal(size=shape) + 1j * random.normal(size=shape)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-12)


class Qcd(AppTest):
    def random_run(self, flags):
        """The report, the links and the source of a run whose result is NumPy's."""
        report = self.report(f"--save-links u.npy --save-source psi.npy --output out.npy {flags}")
        links, psi = np.load("u.npy"), np.load("psi.npy")
        assert_close(np.load("out.npy"), dslash(links, psi))
        return report, links, psi

    def test_the_oracles_matrices_are_euclidean_gammas(self):
        for mu, nu in np.ndindex(4, 4):
            assert_close(GAMMA[mu] @ GAMMA[nu] + GAMMA[nu] @ GAMMA[mu], 2 * (mu == nu) * np.eye(4))
        assert_close(np.linalg.multi_dot(GAMMA), np.diag([1, 1, -1, -1]))

    def test_files_of_any_lattice_give_numpys_result(self):
        for shape in [(1, 1, 1, 1), (1, 4, 3, 5), (2, 3, 1, 4), (3, 2, 2, 2), (13, 5, 6, 9)]:
            links, psi = noise(*shape, 4, 3, 3), noise(*shape, 4, 3)
            np.save("u.npy", links)
            np.save("psi.npy", psi)
            for flags in ["", "--staged", "--staged --pinned"]:
                with self.subTest(shape=shape, flags=flags):
                    report = self.report(f"--links u.npy --source psi.npy --output out.npy {flags}")
                    assert_close(np.load("out.npy"), dslash(links, psi))
                    self.assertEqual(report["lattice"], list(shape[::-1]))
                    self.assertEqual(set(report["errors"]), IDENTITIES | {"plain"})
                    self.assertLess(max(report["errors"].values()), 1e-14)
                    self.assertIs(report["passed"], True)

    def test_the_smallest_limit_is_named_and_is_enough(self):
        for size in ["3 4 5 1", "3 4 5 2", "2 2 2 3", "5 3 2 17", "1 1 1 40", "2 19 2 2"]:
            with self.subTest(size=size):
                flags = f"--size {size} --repeats 1 --staged --memory-limit"
                refusal = self.run_app(f"{flags} 100", 1).stderr
                least = int(re.search(r"at least (\d+) bytes", refusal)[1])
                report, _, _ = self.random_run(f"{flags} {least}")
                self.assertLessEqual(report["streamed"]["peak_bytes"], least)

    def test_only_the_slices_at_the_seam_are_uploaded_twice(self):
        layer, t = 4 * 3 * 5, 101
        inputs, result = t * layer * (LINKS_BYTES + SPINOR_BYTES), t * layer * SPINOR_BYTES
        limit = (inputs + result) // 10
        report, _, _ = self.random_run(f"--size 4 3 5 {t} --staged --memory-limit {limit}")
        streamed, plain = report["streamed"], report["plain"]
        self.assertGreater(report["chunks"], 10)
        self.assertLessEqual(streamed["peak_bytes"], limit)
        self.assertEqual(streamed["bytes_to_device"], inputs + layer * (LINKS_BYTES + 2 * SPINOR_BYTES))
        self.assertEqual(streamed["bytes_from_device"], result)
        self.assertEqual((plain["bytes_to_device"], plain["bytes_from_device"], plain["peak_bytes"]),
                         (inputs, result, inputs + result))
        self.assertGreater(min(streamed["seconds"], plain["seconds"]), 0)

    def test_random_links_are_in_su3_and_depend_only_on_the_seed(self):
        _, links, psi = self.random_run("--size 3 4 5 6 --seed 7")
        self.assertEqual(links.shape, (6, 5, 4, 3, 4, 3, 3))
        assert_close(links @ links.conj().swapaxes(-1, -2) - np.eye(3), 0)
        assert_close(np.linalg.det(links), 1)
        for field in [links, psi]:
            self.assertEqual(np.unique(field).size, field.size)
            self.assertLess(abs(field.mean()), 0.05)
        _, same_links, same_psi = self.random_run("--size 3 4 5 6 --seed 7 --kokkos-num-threads=1")
        np.testing.assert_array_equal(same_links, links)
        np.testing.assert_array_equal(same_psi, psi)
        _, other_links, other_psi = self.random_run("--size 3 4 5 6 --seed 8")
        self.assertFalse(np.isin(other_links, links).any() or np.isin(other_psi, psi).any())

    def test_the_checks_pass_for_a_source_of_any_size_and_for_a_zero_mode(self):
        np.save("u.npy", np.broadcast_to(np.eye(3, dtype=complex), (2, 2, 1, 1, 4, 3, 3)).copy())
        signs = np.array([[1, -1], [-1, 1]]).reshape(2, 2, 1, 1, 1, 1)
        for factor in [0, 1e-60, 1e60]:
            np.save("psi.npy", factor * signs * noise(4, 3))
            self.run_app("--links u.npy --source psi.npy --output psi.npy")
            self.assertLessEqual(abs(np.load("psi.npy")).max(), 1e-14 * factor)

    def test_a_failed_check_is_a_failed_run_that_saves_nothing(self):
        psi = noise(3, 3, 3, 3, 4, 3)
        psi[1, 1, 1, 1, 0, 0] = np.nan
        np.save("psi.npy", psi)
        report = self.report("--source psi.npy --output out.npy", 1)
        self.assertIs(report["passed"], False)
        self.assertIsNone(report["errors"]["gauge_covariance"])
        self.assertLess(report["errors"]["free_field"], 1e-14)
        done = self.run_app("--source psi.npy --output out.npy --no-plain", 1)
        self.assertRegex(done.stdout, "gauge covariance .* FAILED")
        self.assertIn("'gamma-5 hermiticity' failed", done.stderr)
        self.assertEqual(os.listdir(), ["psi.npy"])

    def test_the_table_sets_both_versions_side_by_side(self):
        flags = "--size 4 4 4 64 --staged --memory-limit 0.5MiB"
        text = self.run_app(f"{flags} --plan").stdout
        self.assertRegex(text, r"millrace +[\d.]+ ms +0\.\d MiB +3\.1 MiB +0\.8 MiB")
        self.assertRegex(text, r"plain Kokkos +[\d.]+ ms +3\.8 MiB +3\.0 MiB +0\.8 MiB")
        self.assertEqual(len(re.findall(r"e[-+]\d\d  ok", text)), 4)
        self.assertIn("links", text)
        report = self.report(f"{flags} --no-plain --plan --repeats 2 --trace trace.json")
        self.assertIsNone(report["plain"])
        self.assertEqual(set(report["errors"]), IDENTITIES)
        events = json.loads(Path("trace.json").read_text())["traceEvents"]
        self.assertEqual(sum(event["name"] == "dslash" for event in events), 2 * report["chunks"])

    def test_a_bad_file_names_its_cause(self):
        np.save("u.npy", noise(2, 3, 4, 5, 4, 3, 3))
        good = noise(2, 3, 4, 5, 4, 3)
        for psi, cause in [
            (good.real, "dtype '<f8'; convert it with astype('<c16') to complex128"),
            (good.astype("c8"), "dtype '<c8'"),
            (np.asfortranarray(good), "Fortran order"),
            (good[0], "must be (T, Z, Y, X, 4, 3)"),
            (good.swapaxes(-1, -2), "must be (T, Z, Y, X, 4, 3)"),
            (good[:0], "extents must be from 1"),
            (good[:1], "its lattice is 5 x 4 x 3 x 1, but the other input's is 5 x 4 x 3 x 2"),
        ]:
            with self.subTest(cause=cause):
                np.save("psi.npy", psi)
                self.assertIn(cause, self.run_app("--links u.npy --source psi.npy", 1).stderr)

    def test_a_run_that_cannot_work_says_why_and_leaves_nothing(self):
        os.symlink("out.npy", "link")
        self.assert_refused([
            ("--size 999 999 999 999 --output out.npy", 1, "GiB of memory"),
            ("--size 65536 65536 65536 65536", 1, "GiB of memory"),
            ("--size 4 4 4 8 --staged --memory-limit 1KiB --output out.npy", 1, "at least"),
            ("--size 2 2 2 2 --output out.npy --save-links absent/u.npy", 1, "cannot write"),
            ("--links absent.npy", 1, "No such file"),
            ("--links u.npy --output ./u.npy", 2, "the same file as --links"),
            ("--output same --trace same", 2, "the same file as --output"),
            ("--output out.npy --save-links link", 2, "the same file as --output"),
            ("--links u.npy --size 2 2 2 2", 2, "excludes"),
            ("--size 4 4 4", 2, "--size"),
            ("--size 4 4 4 0", 2, "whole number from 1"),
            ("--size 4 4 4 99999999999999999999", 2, "whole number from 1"),
            ("--seed -1", 2, "--seed"),
            ("--repeats 0", 2, "--repeats"),
        ])

    def test_progress_shows_only_on_a_terminal(self):
        flags = "--size 2 2 2 2"
        self.assertNotIn("%", self.run_app(flags).stderr)
        self.assertIn(b"%", self.on_terminal(flags)[1])


unittest.main()
