"""Runs millrace-laplace or millrace-heat, whose path is the first argument, under mpirun."""

import contextlib
import json
import os
import shlex
import signal
import unittest
from pathlib import Path

import numpy as np

from app_fixture import APP
from grid_app_fixture import (ENDLESS, IS_LAPLACE, NAME, GridTest, saved_count, until,
                       write_problems)

MPIEXEC = os.environ.get("MPIEXEC_EXECUTABLE", "mpirun")
os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
                  OMPI_MCA_rmaps_base_oversubscribe="1", OMPI_MCA_hwloc_base_binding_policy="none",
                  OMPI_MCA_mpi_yield_when_idle="1",
                  # Otherwise each job that fails takes two seconds more.
                  OMPI_MCA_odls_base_sigkill_timeout="0")
# On one host, the search for a faster network only takes time.
os.environ.setdefault("OMPI_MCA_pml", "ob1")


def ranks_of(launcher):
    pids = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_text().rsplit(")", 1)[1].split()[1]) == launcher.pid:
                pids.append(int(stat.parent.name))
    return sorted(pids)


class Ranks(GridTest):
    def command(self, flags, ranks=1):
        """`flags` may be a list, with those of each rank."""
        if isinstance(flags, list):
            return [MPIEXEC, *shlex.split(" : ".join(f"-n 1 {shlex.quote(APP)} {own}" for own in flags))]
        return ([MPIEXEC, "-n", str(ranks)] if ranks > 1 else []) + super().command(flags)

    def test_uneven_parts_give_the_bits_of_one_process(self):
        for flags, ranks in zip(write_problems(), [4, 2, 3]):
            with self.subTest(flags=flags, ranks=ranks):
                result = self.result(flags, ranks)
                self.assertEqual(result["ranks"], ranks)
                self.assert_same(result, self.result(flags))

    def test_streamed_parts_whose_tiles_differ_in_depth_keep_in_step(self):
        end, code = until(500)
        flags = f"--size 507 62 {end}"
        result = self.result(f"{flags} --staged --memory-limit 300000", 2, code)
        self.assertTrue(result["streamed"])
        self.assert_same(result, self.result(flags, code=code))

    def test_parts_that_stream_in_the_least_memory_give_the_same_bits(self):
        end, code = until(40)
        flags = f"--size 103 21 {end}"
        limit = self.least_limit(flags, 2)
        result = self.result(f"{flags} --staged --memory-limit {limit}", 2, code)
        self.assertTrue(result["streamed"] and result["peak_bytes"] <= limit)
        self.assert_same(result, self.result(flags, code=code))

    def test_pictures_are_those_of_one_process(self):
        flags = "--size 9 30 --staged " + ("" if IS_LAPLACE else "--steps 9 --every 5 --frames of{}")
        self.assert_same(self.result(flags.format(4), 4, output="out.png"),
                         self.result(flags.format(1), output="out.png"))
        for frame in Path().glob("of1/*"):
            self.assertEqual(frame.read_bytes(), Path("of4", frame.name).read_bytes())

    @unittest.skipUnless(IS_LAPLACE, "of millrace-laplace")
    def test_the_default_run_stops_at_2247(self):
        report = json.loads(self.finish(self.start("--json", 3))[0])
        self.assertEqual((report["sweeps"], report["ranks"]), (2247, 3))
        self.assertAlmostEqual(report["mean"], 1.62029696980274, delta=1e-12)

    def test_a_signal_to_one_rank_ends_all_and_other_ranks_go_on(self):
        flags = "--checkpoint run.ckpt --checkpoint-every 0"
        for number, start, ranks in [(signal.SIGKILL, ENDLESS, 2), (signal.SIGTERM, "--resume run.ckpt", 3)]:
            before = max(saved_count(), 0)
            launcher = self.start(f"{start} {flags} --output out.npy", ranks)
            self.assertTrue(self.wait_for(launcher, lambda: saved_count() > before))
            os.kill(ranks_of(launcher)[-1], number)
            _, err = self.finish(launcher, 4 if number == signal.SIGTERM else 128 + number)
        self.assertEqual(err.count("interrupted, and saved"), 1)
        self.assertEqual(os.listdir(), ["run.ckpt"])
        end, code = until(saved_count() + 77)
        expected = self.result(f"{ENDLESS.rsplit(maxsplit=2)[0]} {end}", code=code)
        for ranks in [1, 4]:
            self.assert_same(self.result(f"--resume run.ckpt {end}", ranks, code), expected)

    def test_a_failure_is_told_once_and_leaves_nothing(self):
        u = np.zeros((30, 8))
        u[25, 3] = np.inf
        np.save("u.npy", u)
        endless = f"{ENDLESS} --output out.npy --staged"
        for flags, ranks, code, cause in [
            ("--input u.npy --output out.npy", 3, 1, f"millrace-{NAME}: rank 2: u.npy: the value at (25, 3)"),
            ([endless, f"{endless} --memory-limit 1"], 2, 1, "at least"),
            ([endless, f"{ENDLESS} --staged"], 2, 1, "--output differs"),
            (f"{ENDLESS} --output missing/out.npy", 2, 1, "cannot write"),
            ("--size 5 9", 3, 1, "3 ranks are too many"),
            ("--size 0 0", 2, 2, "not a whole number"),
            ("--help", 2, 0, "Usage:"),
        ]:
            with self.subTest(flags=flags):
                out, err = self.finish(self.start(flags, ranks), code)
                self.assertEqual((out + err).count(cause), 1, out + err)
                self.assertEqual(os.listdir(), ["u.npy"])


unittest.main()
