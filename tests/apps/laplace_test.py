"""Runs millrace-laplace, whose path is the first argument, against NumPy."""

import os
import unittest
from pathlib import Path

import numpy as np

from app_fixture import AppTest
from picture import assert_shows, read_png

INNER = np.s_[1:-1, 1:-1]


def heated_corner(nx, ny):
    u = np.zeros((nx + 2, ny + 2))
    u[:, -1] = 128 * np.arange(nx + 2) / nx
    u[-1, :] = 128 * np.arange(ny + 2) / ny
    return u


def around(u):
    return u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]


def relax(u, tolerance, source=0, omega=1, red_black=False):
    """The field, the sweeps and the last change. `source` is h² f at the unknowns."""
    u = u.astype("f8")
    red = np.indices(u[INNER].shape).sum(axis=0) % 2 == 0
    for sweeps in range(1, 100000):
        before = u.copy()
        for cells in [red, ~red] if red_black else [True]:
            np.copyto(u[INNER], (1 - omega) * u[INNER] + omega * (around(u) + source) / 4, where=cells)
        change = abs(u - before).max()
        if change <= tolerance:
            return u, sweeps, change
    raise AssertionError("the oracle did not converge")


def best_omega(nx, ny):
    radius = (np.cos(np.pi / (nx + 1)) + np.cos(np.pi / (ny + 1))) / 2
    return 2 / (1 + np.sqrt(1 - radius**2))


def direct_solution(u, f, a, h):
    """Solves the equations in 2D or 3D with a dense matrix."""
    number = np.arange(u.size).reshape(u.shape)
    inner = (np.s_[1:-1],) * u.ndim
    rows = number[inner].ravel()
    matrix, b = np.eye(u.size), u.astype("f8").ravel()
    matrix[rows, rows], b[rows] = 0, h * h * f[inner].ravel()
    for axis in range(u.ndim):
        for side in (-1, 1):
            face = (a + np.roll(a, side, axis))[inner].ravel() / 2
            matrix[rows, rows] += face
            matrix[rows, np.roll(number, side, axis)[inner].ravel()] -= face
    return np.linalg.solve(matrix, b).reshape(u.shape)


class Laplace(AppTest):
    def test_multigrid_solves_2d_and_3d_fields_with_a_coefficient(self):
        random = np.random.default_rng(1)
        for shape, order in ((21, 14), "C"), ((9, 12, 7), "C"), ((9, 12, 7), "F"):
            u, f = 1e-7 * random.random(shape), 1e-5 * random.random(shape)
            a = np.where(random.random(shape) < 0.03, 1e4, 1.0)
            for name, array in ("u", u), ("f", f), ("a", a):
                np.save(name, np.asarray(array, order=order))
            for flag, conductivity in ("", np.ones(shape)), ("--coefficient a.npy", a):
                report = self.report(f"--method multigrid --input u.npy --rhs f.npy --spacing 0.25 {flag} --output x.npy")
                expected = direct_solution(u, f, conductivity, 0.25)
                np.testing.assert_allclose(np.load("x.npy"), expected, atol=1e-8 * expected.max(), rtol=0)
                self.assertEqual(report["size"], [n - 2 for n in shape])
                self.assertLessEqual(report["sweeps"], 30)
                self.assertAlmostEqual(report["mean"] / expected[(np.s_[1:-1],) * u.ndim].mean(), 1, delta=1e-7)
                self.assertLess(report["residual"], 1e-9)

    def test_multigrid_finds_a_solution_that_is_far_smaller_than_the_first_guess(self):
        for border in 1, 0:
            u = border * heated_corner(20, 17)
            expected = direct_solution(u, 0 * u, 1 + 0 * u, 1)
            u[INNER] = 1e15
            np.save("u.npy", u)
            self.report("--method multigrid --input u.npy --output x.npy")
            np.testing.assert_allclose(np.load("x.npy"), expected, atol=1e-6 * border + 1e-200, rtol=0)

    def test_multigrid_ignores_a_fill_value_in_a_corner(self):
        u = heated_corner(20, 17)
        expected = direct_solution(u, 0 * u, 1 + 0 * u, 1)
        u[0, 0] = 1e20
        np.save("u.npy", u)
        self.report("--method multigrid --input u.npy --output x.npy")
        np.testing.assert_allclose(np.load("x.npy")[1:], expected[1:], atol=1e-6, rtol=0)

    def test_multigrid_takes_the_default_border_in_3d_and_refuses_what_it_cannot_do(self):
        self.report("--method multigrid --size 6 5 4 --tolerance 1e-11 --output u.npy")
        start = np.repeat(heated_corner(6, 5)[..., None], 6, axis=2)
        np.testing.assert_allclose(np.load("u.npy"), direct_solution(start, 0 * start, 1 + 0 * start, 1), atol=1e-9)
        np.save("zero.npy", np.zeros((5, 5)))
        self.assert_refused([
            ("--method multigrid --coefficient zero.npy", 1, "must be positive"),
            ("--method multigrid --coefficient zero.npy --input u.npy", 1, "(8, 7, 6), border included"),
            ("--method multigrid --input u.npy --output u.png", 1, "write a .npy file"),
            ("--method multigrid --size 900000 900000 900000", 1, "GiB of memory"),
            ("--method multigrid --checkpoint run.ckpt", 2, "does not take it"),
            ("--coefficient zero.npy", 2, "needs --method multigrid"),
            ("--size 3 3 3", 1, "use --method multigrid"),
        ])

    def test_the_default_run_gives_the_lessons_values(self):
        report = self.report("")
        self.assertEqual((report["status"], report["sweeps"]), ("converged", 2247))
        self.assertAlmostEqual(report["change"], 0.019996798623, delta=1e-12)
        self.assertAlmostEqual(report["mean"], 1.62029696980274, delta=1e-12)
        self.assertGreater(report["seconds"], 0)

    def test_jacobi_gives_numpys_bits_and_goes_on_from_its_limit(self):
        u, sweeps, change = relax(heated_corner(37, 50), 0.02)
        first = self.report("--size 37 50 --max-sweeps 100 --output u.npy", 3)
        self.assertEqual((first["status"], first["sweeps"]), ("limit", 100))
        rest = self.report("--input u.npy --output u.npy --staged --chunk 7")
        self.assertEqual((rest["sweeps"], rest["change"]), (sweeps - 100, change))
        np.testing.assert_array_equal(np.load("u.npy"), u)
        self.assertEqual(os.listdir(), ["u.npy"])

    def test_each_method_takes_numpys_sweeps(self):
        first, f = np.random.default_rng(1).normal(size=(2, 21, 30)).astype("f4").astype("f8")
        for flags, omega, has_f, dtype, order in [
            ("--method jacobi", 1, True, "f4", "F"),
            ("--method jacobi --omega 0.8", 0.8, False, "f8", "F"),
            ("--method gs --staged", 1, True, "f4", "C"),
            ("--method sor", best_omega(19, 28), False, "f8", "C"),
            ("--method sor --omega 1.5", 1.5, True, "f8", "F"),
        ]:
            with self.subTest(flags=flags):
                np.save("u.npy", np.asarray(first, dtype, order))
                np.save("f.npy", np.asarray(f, dtype, order))
                rhs, source, h = ("--rhs f.npy --spacing 0.5", f[INNER], 0.5) if has_f else ("", 0, 1)
                report = self.report(f"--input u.npy --output out.npy --tolerance 1e-4 {rhs} {flags}")
                u, sweeps, change = relax(first, 1e-4, h * h * source, omega, "jacobi" not in flags)
                np.testing.assert_allclose(np.load("out.npy"), u, rtol=0, atol=1e-12)
                self.assertEqual(report["sweeps"], sweeps)
                residual = abs(source + (around(u) - 4 * u[INNER]) / h**2).max()
                np.testing.assert_allclose([report[key] for key in ["omega", "change", "mean", "residual"]],
                                           [omega, change, u[INNER].mean(), residual], rtol=1e-7)

    def test_a_right_hand_side_alone_sets_the_size(self):
        np.save("f.npy", np.ones((9, 12)))
        report = self.report("--rhs f.npy")
        self.assertEqual(report["size"], [7, 10])
        self.assertAlmostEqual(report["mean"], relax(heated_corner(7, 10), 0.02, 1)[0][INNER].mean())

    def test_every_schedule_reaches_the_same_solution(self):
        u, sweeps, _ = relax(heated_corner(40, 40), 1e-9, 0, best_omega(40, 40), True)
        report = self.report("--size 40 --method sor --tolerance 1e-9 --compare --chunk 50 "
                             "--schedule tiled-norec --output u.npy")
        rows = {row["schedule"]: row for row in report["schedules"]}
        self.assertEqual(list(rows), ["plain", "tiled", "tiled-norec", "async", "async-tiled"])
        for row in rows.values():
            self.assertEqual(row["status"], "converged")
            self.assertAlmostEqual(row["mean"], u[INNER].mean(), delta=1e-6)
        self.assertEqual([rows[name]["sweeps"] for name in ["plain", "tiled", "tiled-norec"]],
                         [sweeps, sweeps, -(-sweeps // 50) * 50])
        self.assertLessEqual(rows["tiled-norec"].items(), report.items())
        self.assertAlmostEqual(np.load("u.npy")[INNER].mean(), report["mean"], delta=1e-12)

    def test_people_get_a_table_and_a_picture(self):
        u, sweeps, _ = relax(heated_corner(20, 31), 0.02)
        text = self.run_app("--size 20 31 --compare --output u.PNG").stdout
        self.assertIn(f"converged after {sweeps} sweeps", text)
        self.assertRegex(text, r"\nasync-tiled +converged")
        assert_shows("u.PNG", u, u.min(), u.max())

        coded = read_png("u.PNG")[1] / 255
        linear = np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)
        lightness = 116 * np.cbrt(linear @ [0.2126, 0.7152, 0.0722]) - 16
        self.assertGreater(lightness[-1] - lightness[0], 80)
        np.testing.assert_allclose(lightness, np.linspace(lightness[0], lightness[-1], 256), atol=4)
        self.assertTrue((lightness[2:] > lightness[:-2]).all())

    def test_divergence_gives_valid_json_and_keeps_the_old_output(self):
        Path("u.npy").write_text("old")
        report = self.report(
            "--size 16 --omega 1.9 --schedule tiled-norec --chunk 5000 --output u.npy", 3)
        self.assertEqual((report["status"], report["change"], report["mean"]), ("diverged", None, None))
        self.assertEqual((os.listdir(), Path("u.npy").read_text()), (["u.npy"], "old"))

    def test_a_terminal_shows_progress(self):
        report, screen = self.on_terminal("--size 30")
        self.assertIn(b"%", screen)
        self.assertEqual(report["sweeps"], relax(heated_corner(30, 30), 0.02)[1])

    def test_mistakes_are_refused_before_any_sweep(self):
        np.save("u.npy", np.zeros((5, 6)))
        np.save("thin.npy", np.zeros((2, 6)))
        np.save("cube.npy", np.zeros((4, 4, 4)))
        np.save("nan.npy", np.asfortranarray([[0, 0, 0], [0, 0, np.nan], [0, 0, 0]]))
        self.assert_refused([
            ("--input nan.npy --output u.npy", 1, "(1, 2) is nan"),
            ("--input thin.npy", 1, "no unknowns"),
            ("--input cube.npy", 1, "2D"),
            ("--size 5 6 --rhs u.npy", 1, "(7, 8), border included"),
            ("--size 1000000000 --output u.npy", 1, "GiB of memory"),
            ("--tolerance 0 --output missing/u.npy", 1, "cannot write"),
            ("--size 1 2000000 --output u.png", 1, "too many for a PNG"),
            ("--output u.jpg", 2, ".npy or .png"),
            ("--omega 2", 2, "below 2"),
            ("--method gs --omega 1.5", 2, "--method sor"),
            ("--tolerance nan", 2, "not a number"),
            ("--chunk 0", 2, "nor auto"),
            ("--schedule fast", 2, "tiled-norec"),
        ])


unittest.main()
