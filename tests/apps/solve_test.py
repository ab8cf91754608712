"""Runs millrace-solve, whose path is the first argument, against NumPy."""

import gzip
import json
import os
import resource
import subprocess
import unittest
import zlib
from pathlib import Path

import numpy as np

from app_fixture import APP, AppTest

SCHEDULES = ["plain", "tiled", "tiled-norec", "async", "async-tiled"]
MATRICES = Path(os.environ.get("MILLRACE_DATA", "/nonexistent")).absolute() / "matrices"
BANNER = "%%MatrixMarket matrix "
GENERAL = BANNER + "coordinate real general\n"
SMALL = np.array([[4, -1, 0], [2, 5, 0.5], [0, -1, 3]])
SMALL_TEXT = GENERAL + "3 3 7\n1 1 4\n2 1 2\n1 2 -1\n2 2 5\n3 2 -1\n2 3 0.5\n3 3 3\n"


def write(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def text_of(a):
    lines = [f"{i + 1} {j + 1} {float(a[i, j])!r}\n" for i, j in np.argwhere(a)]
    return f"{GENERAL}{len(a)} {a.shape[1]} {len(lines)}\n" + "".join(lines)


def grid(side, diagonal=4.0, wind=0.0):
    line = -(1 + wind) * np.eye(side, k=-1) - (1 - wind) * np.eye(side, k=1)
    return np.kron(line, np.eye(side)) + np.kron(np.eye(side), line) + diagonal * np.eye(side**2)


def residual(a, x, b):
    return np.linalg.norm(b - a @ x) / np.linalg.norm(b)


def scaled_residual(a, x, b):
    return residual(a / a.diagonal()[:, None], x, b / a.diagonal())


def floating(a):
    """With a diagonal that makes each row sum to zero."""
    return a - np.diag(a.sum(axis=1))


def sor_sweep(a, x, b, rows, omega=1):
    for i in rows:
        x[i] += omega * (b[i] - a[i] @ x) / a[i, i]


class Methods(AppTest):
    def solve(self, a, flags="", code=0):
        """The report and x, once NumPy has confirmed the residual."""
        report = self.report(f"{write('a.mtx', text_of(a))} --output x.npy {flags}", code)
        x = np.load("x.npy")
        self.assertEqual((report["rows"], report["nonzeros"]), (len(a), np.count_nonzero(a)))
        self.assertAlmostEqual(report["residual"], residual(a, x, a.sum(axis=1)), delta=1e-13)
        self.assertAlmostEqual(report["scaled_residual"], scaled_residual(a, x, a.sum(axis=1)), delta=1e-13)
        self.assertAlmostEqual(report["error"], np.abs(x - 1).max())
        self.assertEqual(report["status"] == "converged", code == 0)
        return report, x

    def test_every_method_reaches_the_tolerance(self):
        for flags in ["jacobi", "jacobi --l1", "gs", "gs --order multicolour", "sor", "cg", "cg --l1",
                      "cg --omega 1.4", "gmres", "gmres --l1", "gmres --sweep forward",
                      "gs --l1 --schedule async-tiled"]:
            with self.subTest(flags):
                report, _ = self.solve(grid(8), f"--method {flags} --tolerance 1e-11")
                self.assertEqual(report["method"], flags.split()[0])
                self.assertLessEqual(report["residual"], 1e-11)
                self.assertGreaterEqual(report["seconds"], report["setup_seconds"])

    def test_the_default_is_cg_in_spite_of_rounding_and_boundary_rows(self):
        a = -grid(8)
        a[20, 21] = np.nextafter(1, 0)
        a[:8] = np.eye(64)[:8]
        report, _ = self.solve(a)
        self.assertEqual([attempt["method"] for attempt in report["attempts"]], ["cg"])

    def test_large_rows_do_not_hide_the_others(self):
        for factor in [1e6, 1e12, 1e30, 1e100]:
            penalised, scaled = grid(6), grid(6, wind=0.3)
            penalised[range(6), range(6)] = factor
            scaled[0] *= factor
            for a, flags in [(penalised, ""), (penalised, "--method gs"), (penalised, "--method gmres"),
                             (scaled, ""), (scaled, "--method gmres --l1")]:
                with self.subTest(factor=factor, flags=flags, penalised=a is penalised):
                    report, x = self.solve(a, flags)
                    self.assertLessEqual(max(report["residual"], report["scaled_residual"]), 1e-8)
                    self.assertFalse(report["fell_back"])
                    np.testing.assert_allclose(x, 1, atol=1e-6)

    def test_a_singular_system_is_solved_only_if_b_is_in_the_range(self):
        for wind, methods in [(0, ["auto", "gs", "cg", "gmres"]), (0.3, ["auto", "gs"])]:
            a = floating(grid(5, wind=wind))
            write("a.mtx", text_of(a))
            b = a @ np.sqrt(np.arange(25))
            np.save("inside.npy", b)
            np.save("outside.npy", b + 1e-3)
            for method in methods:
                with self.subTest(wind=wind, method=method):
                    self.report(f"a.mtx --rhs inside.npy --method {method} --output x.npy")
                    self.assertLessEqual(residual(a, np.load("x.npy"), b), 1e-8)
                    self.assert_refused([(f"a.mtx --rhs outside.npy --method {method} --output y.npy", 1,
                                          "singular and b is not in its range")])
            self.assert_refused([("a.mtx", 1, "the default b, which is A times ones, is zero")])

    def test_a_small_residual_is_no_success_if_x_is_known_to_be_wrong(self):
        a = np.eye(10)
        a[1:, 1:] = floating(grid(3))
        self.assertEqual(self.solve(a, code=3)[0]["error"], 1)
        self.assertIn("x should be all ones", self.run_app("a.mtx", 3).stderr)

    def test_sweeps_are_those_of_the_textbook(self):
        a = grid(4, wind=0.3)
        b, up = a.sum(axis=1), list(range(16))
        for sweep, rows in [("forward", up), ("backward", up[::-1]), ("symmetric", up + up[::-1])]:
            with self.subTest(sweep):
                expected = np.zeros(16)
                sor_sweep(a, expected, b, 2 * rows, 1.2)
                _, x = self.solve(a, f"--method sor --omega 1.2 --sweep {sweep} --max-sweeps 2", 3)
                np.testing.assert_allclose(x, expected, rtol=1e-13)
        _, x = self.solve(a, "--method jacobi --omega 0.7 --max-sweeps 1", 3)
        np.testing.assert_allclose(x, 0.7 * b / 4, atol=1e-15)

    def test_sor_applies_omega_row_by_row(self):
        """The case of pyamg's issue 410."""
        write("a.mtx", text_of(np.array([[4, -1, -6, 0], [-5, -4, 10, 8], [0, 9, 4, -2], [1, 0, -7, 5]])))
        np.save("b.npy", [2.0, 21, -12, -6])
        self.report("a.mtx --rhs b.npy --method sor --omega 0.5 --max-sweeps 1 --output x.npy", 3)
        np.testing.assert_allclose(np.load("x.npy"), [0.25, -2.78125, 1.6289062, 0.5152344], atol=1e-7)

    def test_the_default_suits_the_matrix(self):
        for a, flags, method in [(grid(8), "", "cg"), (-grid(8), "", "cg"), (grid(8, wind=0.5), "", "gmres"),
                                 (np.array([[1.0, 1], [1, -2]]), "", "gmres"), (np.array([[3.0]]), "", "cg"),
                                 (grid(8), "--schedule plain", "gs"), (grid(8), "--omega 1.5", "sor")]:
            with self.subTest(method=method, flags=flags):
                report, _ = self.solve(a, flags)
                self.assertEqual((report["method"], report["fell_back"]), (method, False))

    def test_the_default_goes_on_after_a_breakdown(self):
        self.solve(grid(8, diagonal=2.1))

        # The first direction of cg is p = (2, -1), with p A p = 0.
        write("a.mtx", text_of(np.array([[1, 1.25], [1.25, 1]])))
        np.save("b.npy", [0.75, -0.0625])
        report = self.report("a.mtx --rhs b.npy")
        self.assertEqual([attempt["method"] for attempt in report["attempts"]], ["cg", "gmres"])
        self.assertTrue(report["fell_back"])
        self.assertEqual(report["sweeps"], sum(attempt["sweeps"] for attempt in report["attempts"]))

        overflows_gs = np.eye(120) + 1e3 * (np.eye(120, k=-1) - np.eye(120, k=1))
        self.assertEqual(self.solve(overflows_gs)[0]["preconditioner"], "l1 jacobi")
        self.assertEqual(self.report("a.mtx --method gmres", 3)["status"], "diverged")

    def test_the_scale_of_the_numbers_does_not_matter(self):
        for method, a in [("gs", grid(4)), ("cg", grid(4)), ("gmres", grid(4, wind=0.5))]:
            for scale in [1e-200, 1e200]:
                with self.subTest(method=method, scale=scale):
                    self.report(f"{write('a.mtx', text_of(scale * a))} --method {method} --output x.npy")
                    np.testing.assert_allclose(np.load("x.npy"), 1, atol=1e-6)

    def test_limits_are_kept_and_the_history_ends_at_the_result(self):
        for method, sweeps in [("gs", 7), ("cg", 7), ("gmres", 0), ("gmres", 7), ("gmres --l1", 53)]:
            with self.subTest(method=method, sweeps=sweeps):
                report, _ = self.solve(grid(20, wind=0 if method == "cg" else 0.1),
                                       f"--method {method} --max-sweeps {sweeps} --history h.csv", 3)
                self.assertEqual((report["status"], report["sweeps"]), ("limit", sweeps))
                history = np.genfromtxt("h.csv", delimiter=",", names=True, ndmin=1)
                self.assertEqual((history["sweeps"][0], history["sweeps"][-1]), (0, sweeps))
                np.testing.assert_allclose(history["residual"][[0, -1]], [1, report["residual"]], rtol=1e-6)
                self.assertLessEqual(history["seconds"][-1], report["seconds"])
        for method in ["gs", "cg", "gmres"]:
            done = self.run_app(f"a.mtx --method {method} --max-seconds 0", 3)
            self.assertIn("NOT CONVERGED after 0 sweeps", done.stdout)
            self.assertIn("raise --max-seconds", done.stderr)

    def test_a_system_beyond_reach_stalls(self):
        write("a.mtx", text_of(grid(6)))
        np.save("b.npy", np.sqrt(np.arange(36)))
        self.assertTrue(self.report("a.mtx --rhs b.npy --tolerance 1e-30", 3)["stalled"])
        write("singular.mtx", text_of(np.ones((2, 2))))
        np.save("b.npy", [1.0, 0])
        self.assertLessEqual(self.report("singular.mtx --rhs b.npy", 3)["residual"], 1)

    def test_cg_gives_up_on_a_matrix_that_does_not_suit_it(self):
        write("a.mtx", text_of(grid(6, wind=3)))
        done = self.run_app("a.mtx --method cg --json", 3)
        self.assertLessEqual(json.loads(done.stdout)["sweeps"], 1360)
        self.assertIn("cg needs a symmetric, definite matrix", done.stderr)

    def test_a_zero_right_hand_side_needs_no_sweep(self):
        write("a.mtx", SMALL_TEXT)
        write("b.mtx", GENERAL + "3 1 0\n")
        for method in ["gs", "cg", "gmres"]:
            report = self.report(f"a.mtx --rhs b.mtx --method {method}")
            self.assertEqual((report["sweeps"], report["residual"]), (0, 0))

    def test_divergence_is_reported_and_saves_no_x(self):
        write("a.mtx", text_of(grid(4, diagonal=1)))
        report = self.report("a.mtx --method jacobi --output x.npy --history h.csv", 3)
        self.assertEqual(report["status"], "diverged")
        self.assertEqual(sorted(os.listdir()), ["a.mtx", "h.csv"])

    def test_compare_runs_every_schedule(self):
        report, _ = self.solve(grid(8), "--method jacobi --compare --schedule tiled-norec")
        rows = report["schedules"]
        self.assertEqual([(row["schedule"], row["status"]) for row in rows],
                         [(name, "converged") for name in SCHEDULES])
        self.assertEqual(rows[0]["sweeps"], rows[1]["sweeps"])
        self.assertEqual(rows[2]["residual"], report["residual"])
        self.assertRegex(self.run_app("a.mtx --compare").stdout, r"\nasync-tiled +converged")

    def test_a_matrix_beyond_the_memory_limit_is_streamed(self):
        rows = 20000
        lines = [f"{i} {i} 3\n{i + 1} {i} -1\n" for i in range(1, rows)]
        write("a.mtx", f"{BANNER}coordinate real symmetric\n{rows} {rows} {2 * rows - 1}\n"
                       f"{''.join(lines)}{rows} {rows} 3\n")
        self.assertFalse(self.report("a.mtx --memory-limit 1GiB")["streamed"])
        for method in ["jacobi", "gs --schedule async-tiled", "cg", "gmres"]:
            with self.subTest(method):
                report = self.report(f"a.mtx --method {method} --memory-limit 400KiB --output x.npy --trace t")
                self.assertTrue(report["streamed"])
                self.assertLessEqual(report["peak_bytes"], 400 * 1024)
                np.testing.assert_allclose(np.load("x.npy"), 1, atol=1e-5)
                json.loads(Path("t").read_text())

    def test_a_terminal_shows_progress(self):
        self.assertIn(b"%", self.on_terminal(write("a.mtx", SMALL_TEXT))[1])

    def test_flags_that_make_no_sense_are_refused(self):
        write("a.mtx", SMALL_TEXT)
        np.save("b.npy", np.ones(3))
        os.symlink("a.mtx", "link")
        os.symlink("x", "link_to_x")
        self.assert_refused([("", 2, "matrix is required")] + [("a.mtx " + flags, 2, cause) for flags, cause in [
            ("--method lu", "--method"), ("--tolerance nan", "--tolerance"), ("--omega 2", "below 2"),
            ("--method gs --omega 1.5", "use --method sor"), ("--method cg --schedule async", "schedules"),
            ("--method gmres --compare", "schedules"), ("--method cg --sweep forward", "symmetric"),
            ("--method jacobi --sweep backward", "--sweep"), ("--method cg --l1 --order natural", "--order"),
            ("--method gs --l1", "async"), ("--l1", "needs a --method"),
            ("--schedule async --order natural", "colours"), ("--output x.mtx.gz", "not compressed"),
            ("--output ./a.mtx", "overwrite"), ("--history link", "overwrite"),
            ("--output x --history link_to_x", "overwrite"),
            ("--rhs b.npy --output b.npy", "overwrite"), ("--output x --history x", "overwrite")]]
            + [("a.mtx --output no/x.mtx", 1, "cannot write"), ("b.mtx", 1, "cannot open b.mtx"),
               (".", 1, "directory")])


class Files(AppTest):
    def assert_reads(self, content, a):
        b = np.sqrt(np.arange(len(a)) + 2)
        np.save("b.npy", b)
        report = self.report(f"{write('a', content)} --rhs b.npy --tolerance 1e-13 --output x.npy")
        self.assertEqual(report["nonzeros"], np.count_nonzero(a))
        np.testing.assert_allclose(np.load("x.npy"), np.linalg.solve(a, b), rtol=1e-11)

    def test_each_kind_of_matrix_is_read(self):
        symmetric = [[4, -1, 0], [-1, 5, 2], [0, 2, 3]]
        for text, a in [
                ("coordinate integer symmetric\n3 3 5\n1 1 4\n2 1 -1\n2 2 5\n3 2 2\n3 3 3\n", symmetric),
                ("coordinate real symmetric\n3 3 5\n1 1 4\n1 2 -1\n2 2 5\n3 2 2\n3 3 3\n", symmetric),
                ("array real symmetric\n3 3\n4\n-1\n0\n5\n2\n3\n", symmetric),
                ("array real general\n3 3\n4\n2\n0\n-1\n5\n-1\n0\n.5\n3\n", SMALL),
                ("coordinate pattern general\n2 2 4\n1 1\n2 2\n1 2\n2 2\n", [[1, 1], [0, 2]]),
                ("coordinate real skew-symmetric\n2 2 3\n1 1 2\n2 1 3\n2 2 1\n", [[2, -3], [3, 1]])]:
            with self.subTest(text):
                self.assert_reads(BANNER + text, a)

    def test_each_way_to_write_a_matrix_is_read(self):
        text, raw = SMALL_TEXT, SMALL_TEXT.encode()
        for content in [
                text.upper(), text.lower(), text.rstrip(), text.replace("\n", "\r\n"), text.replace("\n", "\r"),
                "\ufeff" + text, text.replace(" ", "\t"), "\n" + text.replace("\n", " \n\n % note\n  "),
                text.replace(" 4\n", " +4.0D+00 % note\n").replace("3 2 -1", "3.0 2e0 -1."),
                text.replace("3 3 7", "3 3 10").replace("2 2 5", "2 2 7") + "2 2 -3\n2 2 1\n1 1 1e-999\n",
                text.replace("\n", "\r\n" + 4000 * ("%" + 97 * "-" + "\r\n")),
                gzip.compress(raw), gzip.compress(raw[:60]) + gzip.compress(raw[60:])]:
            with self.subTest(content[:150]):
                self.assert_reads(content, SMALL)

    def test_a_pipe_is_read(self):
        done = subprocess.run([APP, "/dev/stdin", "--json", "--output", "x.npy"], check=True,
                              input=gzip.compress(SMALL_TEXT.encode()), stdout=subprocess.PIPE)
        self.assertEqual(json.loads(done.stdout)["nonzeros"], 7)

    def test_vectors_are_read_and_written_in_both_formats(self):
        write("a.mtx", SMALL_TEXT)
        write("array.mtx", BANNER + "array real general\n3 1\n1\n0\n2.5\n")
        write("sparse.gz", gzip.compress((GENERAL + "3 1 3\n3 1 2\n1 1 1\n3 1 0.5\n").encode()))
        write("row.mtx", GENERAL + "1 3 2\n1 3 2.5\n1 1 1\n")
        np.save("column.npy", np.array([[1], [0], [2.5]], "f4"))
        self.report("a.mtx --rhs column.npy --method gs --output x.npy")
        self.assertLess(residual(SMALL, np.load("x.npy"), [1, 0, 2.5]), 1e-8)
        for rhs in ["array.mtx", "sparse.gz", "row.mtx"]:
            self.report(f"a.mtx --rhs {rhs} --method gs --output x.mtx")
            lines = Path("x.mtx").read_text().splitlines()
            self.assertEqual(lines[:2], [BANNER + "array real general", "3 1"])
            np.testing.assert_array_equal([float(line) for line in lines[2:]], np.load("x.npy"))

    def test_a_wrong_vector_is_refused(self):
        write("a.mtx", SMALL_TEXT)
        write("long.mtx", GENERAL + "2000000000 1 0\n")
        np.save("short.npy", np.ones(2))
        np.save("nan.npy", [1, np.nan, 1])
        self.assert_refused([("a.mtx --rhs long.mtx", 1, "line 2: the matrix needs a vector of 3"),
                             ("a.mtx --rhs a.mtx", 1, "(3, 3)"), ("a.mtx --rhs short.npy", 1, "(2)"),
                             ("a.mtx --rhs nan.npy", 1, "row 2 is not finite")])

    def test_a_wrong_file_is_refused_with_its_line_or_row(self):
        text = SMALL_TEXT
        packer = zlib.compressobj(wbits=31)
        cut_gzip = packer.compress(text[:-9].encode()) + packer.flush(zlib.Z_SYNC_FLUSH)
        whole_gzip = gzip.compress(text.encode())
        cases = [
            ("", "line 1: the file is empty"), ("3 3 7\n", "line 1: expected a banner"),
            (text.encode("utf-16"), "UTF-16"), (text.replace("real", "complex"), "is complex"),
            (text.replace("general", "Hermitian"), "is hermitian"), (GENERAL, "before its size line"),
            (BANNER + "array pattern general\n1 1\n", "cannot be a pattern"),
            (text[:-6], "line 8: truncated: the file ends after 6 of 7"), (text[:-3], "after 6 of 7"),
            (text[:-1] + "e-", "after 6 of 7"), (cut_gzip, "after 5 of 7"), (whole_gzip[:-4], "after 7 of 7"),
            (whole_gzip[:-8] + bytes(8), "damaged"), (text + "\n1 3 1\n", "line 11: too many entries"),
            (text.replace("3 2 -1", "4 2 -1").replace("\n", "\r\n"), "line 7: row 4 is out of range"),
            (text.replace("3 2 -1", "3 0 -1"), "line 7: column 0 is out of range"),
            (text.replace("3 2 -1", "3 4294967298 -1"), "line 7: column 4294967298"),
            (text.replace("3 2 -1", "3 1.5 -1"), "line 7: '1.5' is not a whole number"),
            (text.replace("3 2 -1", "3 2"), "line 7: expected 'row column value'"),
            (text.replace("3 2 -1", "3 2 -1 0"), "line 7: expected 'row column value'"),
            (text.replace("0.5", "NaN"), "line 8: 'NaN' is not finite"),
            (text.replace("0.5", "1e999"), "line 8: '1e999' is not finite"),
            (text.replace("0.5", "0,5"), "line 8: '0,5' is not a number"),
            (GENERAL + "1 1 2\n1 1 1e308\n1 1 1e308\n", "row 1, column 1 is not finite"),
            (GENERAL + "2 2 3\n1 1 1\n2 1 1e308\n2 2 1e308\n", "the sum of row 2 is not finite"),
            (text.replace("general", "symmetric"), "both (2, 1) and (1, 2)"),
            (BANNER + "array real general\n2 2\n1 2\n3 4\n", "line 3: expected one value a line"),
            (BANNER + "array real skew-symmetric\n2 2\n1\n", "row 1 is missing or zero"),
            (GENERAL + "-3 3 1\n", "line 2: the size is too small"), (GENERAL + "0 0 0\n", "too small"),
            (GENERAL + f"3 3 {10**30}\n", "line 2: the size is too large"),
            (BANNER + "array real general\n1000000 1000000\n1\n", "line 2: the size is too large"),
            (GENERAL + "1" * 2**21, "line 2: the line has not ended"),
            (text.replace("3 3 7", "4 3 7"), "not square: row 4")]
        self.assert_refused([(write(f"{number}.mtx", content) + " --output x.mtx", 1, cause)
                             for number, (content, cause) in enumerate(cases)])

    def test_a_missing_or_zero_diagonal_names_its_row_under_every_method(self):
        write("missing.mtx", SMALL_TEXT.replace("2 2 5", "1 3 5"))
        write("zero.mtx", SMALL_TEXT.replace("2 1 2", "2 2 -5"))
        self.assert_refused([(f"{name}.mtx --method {method}", 1, "row 2 is missing or zero")
                             for name in ["missing", "zero"] for method in ["auto", "jacobi", "cg", "gmres"]])

    def test_a_false_header_gets_no_memory(self):
        def limit_memory():
            # CUDA's libraries fit in this, and no array of two billion numbers does.
            resource.setrlimit(resource.RLIMIT_DATA, (2**32, 2**32))

        for size, cause in [("2000000000 2000000000 1", "line 2: .* row 2 is missing"),
                            ("9 9 2000000000", "after 1 of 2000000000")]:
            done = subprocess.run([APP, write("a.mtx", f"{GENERAL}{size}\n1 1 1\n")], capture_output=True,
                                  text=True, preexec_fn=limit_memory, timeout=60)
            self.assertRegex(done.stderr, cause)


@unittest.skipUnless(MATRICES.is_dir(), "MILLRACE_DATA has no folder of matrices")
class ReferenceMatrices(AppTest):
    def run_on(self, name, flags="", code=0):
        return self.report(f"'{MATRICES / name}.mtx' {flags}", code)

    def test_the_default_solves_every_valid_one(self):
        for name, rows, nonzeros in [("Trefethen_20b", 19, 147), ("LFAT5", 14, 46), ("bcsstk13", 2003, 83883),
                                     ("1138_bus", 1138, 4054), ("ani1_nonsymm", 36, 238),
                                     ("olm1000", 1000, 3996), ("nist_ex1_more_freeformat", 5, 8)]:
            with self.subTest(name):
                report = self.run_on(name)
                self.assertEqual((report["rows"], report["nonzeros"]), (rows, nonzeros))
                self.assertLessEqual(max(report["residual"], report["scaled_residual"]), 1e-8)
                self.assertLess(report["error"], 1e-3)

    def test_relaxation_takes_the_known_sweeps(self):
        for name, method, sweeps in [("Trefethen_20b", "jacobi", 35), ("Trefethen_20b", "gs", 8),
                                     ("LFAT5", "jacobi", 1270), ("LFAT5", "gs", 537)]:
            for schedule in ["plain", "tiled"]:
                with self.subTest(name=name, method=method, schedule=schedule):
                    # Jacobi's scaled residual on LFAT5 rises on odd sweeps, and 1271 is above the tolerance again.
                    allowed = [sweeps, 1272] if (sweeps, schedule) == (1270, "tiled") else [sweeps]
                    self.assertIn(self.run_on(name, f"--method {method} --schedule {schedule}")["sweeps"], allowed)

    def test_divergence_is_reported_early_with_a_finite_residual(self):
        for name, method in [("bcsstk13", "jacobi"), ("ani1_nonsymm", "jacobi"), ("ani1_nonsymm", "gs"),
                             ("olm1000", "jacobi"), ("olm1000", "gs")]:
            with self.subTest(name=name, method=method):
                report = self.run_on(name, f"--method {method} --max-sweeps 5000", 3)
                self.assertEqual(report["status"], "diverged")
                self.assertLessEqual(report["residual"], 1)

    def test_slow_progress_is_not_divergence(self):
        for name, flags in [("bcsstk13", "--l1"), ("1138_bus", "--schedule plain")]:
            report = self.run_on(name, f"--method jacobi {flags} --max-sweeps 1000", 3)
            self.assertEqual((report["status"], report["sweeps"]), ("limit", 1000))
            self.assertLess(report["residual"], 0.1)

    def test_the_others_are_refused(self):
        self.assert_refused([(f"'{MATRICES / name}.mtx'", 1, cause) for name, cause in [
            ("karate", "row 1 is missing"), ("west0067", "row 1 is missing"), ("lp_afiro", "not square: row 28")]])


unittest.main()
