"""Stops and resumes millrace-laplace or millrace-heat, whose path is the first argument."""

import itertools
import math
import os
import random
import signal
import struct
import time
import unittest
import zlib
from pathlib import Path

import numpy as np

from grid_app_fixture import (EFFORT, ENDLESS, IS_LAPLACE, NAME, GridTest, saved_count, temporaries, until,
                       write_problems)

OFTEN = "--checkpoint run.ckpt --checkpoint-every 0"


def version_1(app, first, field, state, version=1):
    """A checkpoint as docs/apps.md describes it. Stored ones must open, so never change this."""
    header = b"\x89MILLCKP" + struct.pack(
        "<Q16sqqIIQ", version, app.encode(), field.shape[0] - 2, field.shape[1] - 2,
        zlib.crc32(first.astype("<f8").tobytes()), zlib.crc32(field.astype("<f8").tobytes()), len(state))
    header += b"".join(struct.pack("<d" if isinstance(word, float) else "<q", word) for word in state)
    return header + struct.pack("<Q", zlib.crc32(header)) + field.astype("<f8").tobytes()


def swept(u, sweeps, source=0):
    """Jacobi's sweeps, which are also the steps of heat."""
    u = u.copy()
    for _ in range(sweeps):
        u[1:-1, 1:-1] = (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] + source) / 4
    return u


def is_stopped(process):
    return Path(f"/proc/{process.pid}/stat").read_text().rsplit(")", 1)[1].split()[0] in "TZ"


class Checkpoints(GridTest):
    def pause(self, process):
        process.send_signal(signal.SIGSTOP)
        return self.wait_for(process, lambda: is_stopped(process))

    def kill(self, flags, count, delay, in_write):
        """Kills a run that has saved `count`. Returns whether it was still running."""
        def is_writing():
            # The other temporary file is the output's.
            if len(temporaries()) == 2 and self.pause(process) and len(temporaries()) == 2:
                return True
            process.send_signal(signal.SIGCONT)
            return False

        Path("run.ckpt").unlink(missing_ok=True)
        process = self.start(f"{flags} {OFTEN} --output out.npy")
        self.wait_for(process, lambda: saved_count() >= count)
        # The random delay orders nothing. It varies the point at which the run is killed.
        time.sleep(delay)
        if in_write:
            self.wait_for(process, is_writing)
        process.kill()
        _, err = process.communicate()
        self.assertIn(process.returncode, [0, -signal.SIGKILL], err)
        return process.returncode != 0

    def test_a_killed_run_resumes_to_the_same_bits(self):
        limit = " --staged --memory-limit 100K"
        problems = ["--size 90 70 --tolerance 1e-3", "--size 90 70 --tolerance 1e-12 --method sor",
                    "--size 90 70 --tolerance 1e-3 --schedule tiled-norec",
                    "--size 200 40 --tolerance 1e-2 --method gs" + limit
                    ] if IS_LAPLACE else ["--size 90 70 --steps 2500", "--size 200 40 --steps 1500" + limit]
        expected = [self.result(flags) for flags in problems]
        rng = random.Random(7)
        for trial in range(math.ceil(20 * EFFORT)):
            number, in_write = trial // 2 % len(problems), trial % 2 == 1
            flags, total = problems[number], expected[number]["sweeps" if IS_LAPLACE else "steps"]
            with self.subTest(trial=trial, flags=flags):
                self.assertTrue(any(
                    self.kill(flags, rng.randrange(1, total // 2), rng.uniform(0, 0.002), in_write)
                    and saved_count() < total for _ in range(10)), "no kill came before the end")
                self.assertIn(len(temporaries()), [2] if in_write else [1, 2])
                saved = saved_count()
                result = self.result(f"{flags} --resume run.ckpt --checkpoint run.ckpt")
                self.assertEqual(result["resumed_at"], saved)
                self.assert_same(result, expected[number])

    def test_a_signal_saves_the_run(self):
        for number in [signal.SIGINT, signal.SIGTERM]:
            Path("run.ckpt").unlink(missing_ok=True)
            process = self.start(f"{ENDLESS} --checkpoint run.ckpt --checkpoint-every 0.05 --output out.npy")
            self.assertTrue(self.wait_for(process, lambda: saved_count() > 0))
            process.send_signal(number)
            out, err = self.finish(process, 4)
            self.assertRegex(err, rf"interrupted, and saved at \w+ {saved_count()}; go on with --resume run.ckpt")
            self.assertEqual((out, os.listdir()), ("", ["run.ckpt"]))
            end, code = until(saved_count() + 77)
            self.assert_same(self.result(f"--resume run.ckpt {end}", code=code),
                             self.result(f"{ENDLESS.rsplit(maxsplit=2)[0]} {end}", code=code))
            os.remove("out.npy")

    def test_a_second_signal_ends_at_once(self):
        process = self.start(f"{ENDLESS} {OFTEN} --output out.npy")
        self.assertTrue(self.wait_for(process, lambda: saved_count() > 0) and self.pause(process))
        for number in [signal.SIGINT, signal.SIGTERM, signal.SIGCONT]:
            process.send_signal(number)
        process.communicate(timeout=120)
        self.assertIn(process.returncode, [-signal.SIGINT, -signal.SIGTERM])
        end, code = until(saved_count() + 1)
        self.result(f"--resume run.ckpt --checkpoint run.ckpt {end}", code=code)

    @unittest.skipUnless(IS_LAPLACE, "of millrace-laplace")
    def test_a_solve_that_ends_at_a_check_it_took_back_can_be_resumed(self):
        for size in range(24, 28):
            with self.subTest(size=size):
                first = self.result(f"--size {size} --checkpoint {size}.ckpt")
                self.assert_same(self.result(f"--resume {size}.ckpt"), first)

    def test_a_finished_run_goes_further_from_the_file_alone(self):
        for flags in write_problems():
            with self.subTest(flags=flags):
                expected = self.result(flags)
                end, code = until(30)
                self.result(f"{flags.split('--steps')[0]} {end} --checkpoint run.ckpt", code=code)
                words = flags.split()
                rhs = f"--rhs {words[words.index('--rhs') + 1]}" if "--rhs" in words else ""
                end, _ = until(1000 if IS_LAPLACE else expected["steps"])
                for more in [end, ""]:
                    self.assert_same(self.result(f"--resume run.ckpt --checkpoint run.ckpt {rhs} {more}"),
                                     expected)

    @unittest.skipUnless(IS_LAPLACE, "of millrace-laplace")
    def test_a_converged_run_goes_on_to_a_lower_tolerance(self):
        self.result("--size 30 --checkpoint run.ckpt")
        self.assert_same(self.result("--resume run.ckpt --tolerance 1e-4"),
                         self.result("--size 30 --tolerance 1e-4"))

    @unittest.skipIf(IS_LAPLACE, "of millrace-heat")
    def test_resumed_frames_keep_their_scale(self):
        self.report("--size 31 44 --steps 25 --frames a --every 10")
        self.report("--size 31 44 --steps 13 --checkpoint run.ckpt")
        self.report("--resume run.ckpt --steps 25 --frames b --every 10")
        self.assertEqual(sorted(os.listdir("b")), ["heat_0020.png", "heat_0025.png"])
        for name in os.listdir("b"):
            self.assertEqual(Path("a", name).read_bytes(), Path("b", name).read_bytes())

    def test_a_file_of_version_1_opens(self):
        u, f = np.random.default_rng(2).normal(size=(2, 9, 12))
        if IS_LAPLACE:
            np.save("u.npy", u)
            np.save("f.npy", f)
            source = 0.25 * f[1:-1, 1:-1]
            change = abs(swept(u, 16, source) - swept(u, 15, source)).max()
            # Jacobi with omega 1, h, f, tiled, auto, the goal, 5 discarded, no overshoot, one check.
            state = [0, 1.0, 0.5, zlib.crc32(f.tobytes()), 1, 0, 1e-30, 40, 5, 0, 0, 0, 0.0, 0.0,
                     16, float(change), 0.25]
            flags, code = "--rhs f.npy", 3
            keys = {"sweeps": 40, "method": "jacobi", "schedule": "tiled", "discarded_sweeps": 5}
        else:
            np.save("u.npy", u[1:-1, 1:-1])
            u, source = np.pad(u[1:-1, 1:-1], 1, "edge"), 0
            state, flags, code = [16, 40, 0.125, -3.0, 4.0], "", 0
            keys = {"steps": 40, "initial_mean": 0.125, "colour_scale": [-3, 4]}
        Path("old.ckpt").write_bytes(version_1(NAME, u, swept(u, 16, source), state))
        result = self.result(f"--resume old.ckpt --input u.npy {flags}", code=code)
        self.assertEqual({key: result[key] for key in [*keys, "resumed_at"]}, {**keys, "resumed_at": 16})
        np.testing.assert_allclose(np.load("out.npy"),
                                   swept(u, 40, source)[np.s_[:] if IS_LAPLACE else np.s_[1:-1, 1:-1]],
                                   rtol=0, atol=1e-13)

    def test_a_damaged_or_foreign_file_is_refused(self):
        end, code = until(5)
        self.run_app(f"--size 2 1 {end} --checkpoint run.ckpt", code)
        good = Path("run.ckpt").read_bytes()
        field = np.zeros((3, 3))
        np.save("u.npy", field)
        cases = [
            (b"", "the file is empty"),
            (Path("u.npy").read_bytes(), "this is a NumPy file"),
            (b"# 1 1\n5\n", "this is not a checkpoint"),
            (good[:30], "truncated"), (good[:70], "truncated"), (good[:-1], "truncated"),
            (good + b"\0", "too long"),
            (version_1(NAME, field, field, [], version=2), "the format version is 2"),
            (version_1("stencil", field, field, []), "this is a checkpoint of millrace-stencil"),
            (version_1(NAME, field, field, [-1]), "damaged: it has no valid"),
        ]
        for number, (data, _) in enumerate(cases):
            Path(f"{number}.ckpt").write_bytes(data)
        self.assert_refused((f"--resume {number}.ckpt --output u.npy", 1, f"{number}.ckpt: {cause}")
                            for number, (_, cause) in enumerate(cases))

        # One byte of each word, and of each checksum.
        for place in itertools.chain(range(0, len(good), 9), [52]):
            Path("bad.ckpt").write_bytes(good[:place] + bytes([good[place] ^ 16]) + good[place + 1:])
            self.assertRegex(self.run_app("--resume bad.ckpt", 1).stderr, "bad.ckpt: .*damaged", place)

    def test_a_contradiction_is_refused(self):
        write_problems()
        end, code = until(5)
        self.run_app(f"--size 99 35 {end} --checkpoint plain.ckpt", code)
        cases = [("--size 99 36", "99 x 35 unknowns, not 99 x 36"), (until(4)[0], "5, beyond --")]
        if IS_LAPLACE:
            self.run_app(f"--rhs f.npy --method sor {end} --checkpoint f.ckpt", code)
            cases += [("--input u.npy", "another first field"), ("--method gs", "--method jacobi"),
                      ("--omega 0.9", "--omega 1"), ("--schedule plain", "--schedule tiled"),
                      ("--chunk 5", "--chunk auto"), ("--rhs f.npy", "without --rhs")]
            self.assert_refused([("--resume f.ckpt", 1, "with --rhs"),
                                 ("--resume f.ckpt --rhs u.npy", 1, "another --rhs"),
                                 ("--resume f.ckpt --rhs f.npy --spacing 2", 1, "--spacing 1"),
                                 ("--resume f.ckpt --compare", 2, "excludes")])
        else:
            np.save("u.npy", np.zeros((99, 35)))
            cases += [("--input u.npy", "another first field")]
        self.assert_refused((f"--resume plain.ckpt --checkpoint plain.ckpt --output f.npy {flags}", 1, cause)
                            for flags, cause in cases)

    def test_a_checkpoint_replaces_nothing_else(self):
        write_problems()
        os.symlink("out.npy", "link")
        self.assert_refused([
            ("--input u.npy --checkpoint ./u.npy", 2, "the same file as u.npy"),
            ("--output out.npy --checkpoint link", 2, "the same file as out.npy"),
            ("--checkpoint u.dat", 1, "u.dat is not a checkpoint"),
            (f"{ENDLESS} --checkpoint missing/run.ckpt", 1, "cannot write"),
            ("--resume missing.ckpt", 1, "cannot open"),
            ("--checkpoint-every 5", 2, "--checkpoint"),
        ])


unittest.main()
