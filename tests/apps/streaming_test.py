"""Runs millrace-laplace or millrace-heat, whose path is the first argument, under memory limits."""

import os
import unittest
from pathlib import Path

from grid_app_fixture import ENDLESS, IS_LAPLACE, GridTest, temporaries, write_problems


class Streaming(GridTest):
    def test_every_limit_gives_the_resident_bits(self):
        for flags in write_problems():
            with self.subTest(flags=flags):
                expected = self.result(flags)
                resident = self.result(f"{flags} --staged")
                self.assert_same(resident, expected)
                self.assertFalse(resident["streamed"])
                self.assertGreater(resident["peak_bytes"], 2 * len(expected["bytes"]) - 256)

                least, most = self.least_limit(flags), resident["peak_bytes"]
                self.assert_refused([(f"{flags} --staged --memory-limit {least - 1} --output out.npy",
                                      1, str(least))])
                for limit in [least, (least + most) // 2, 2 * most]:
                    result = self.result(f"{flags} --staged --memory-limit {limit}")
                    self.assert_same(result, expected)
                    self.assertEqual(result["streamed"], limit < most)
                    self.assertTrue(0 < result["peak_bytes"] <= limit, result["peak_bytes"])

    def test_people_are_told_the_peak(self):
        self.assertRegex(self.run_app("--size 300 40 --staged --memory-limit 100K").stdout,
                         r"streamed, with a peak of \d+ bytes")

    @unittest.skipUnless(IS_LAPLACE, "of millrace-laplace")
    def test_the_default_run_stops_at_2247(self):
        report = self.report("--staged --memory-limit 60MiB --kokkos-num-threads=2")
        self.assertEqual((report["sweeps"], report["streamed"]), (2247, True))
        self.assertAlmostEqual(report["mean"], 1.62029696980274, delta=1e-12)

    @unittest.skipUnless(IS_LAPLACE, "of millrace-laplace")
    def test_the_field_and_f_are_mapped_files(self):
        write_problems()
        before = Path("f.npy").read_bytes()
        process = self.start(ENDLESS.replace("90 70", "99 35") +
                             " --rhs f.npy --output out.npy --checkpoint run.ckpt --checkpoint-every 0")
        self.assertTrue(self.wait_for(process, Path("run.ckpt").exists))
        maps = Path(f"/proc/{process.pid}/maps").read_text()
        self.assertRegex(maps, r"rw-s .*/\.millrace-")
        self.assertRegex(maps, r"r--s .*/f\.npy")
        process.terminate()
        self.finish(process, 4)
        self.assertEqual((temporaries(), Path("f.npy").read_bytes()), ([], before))

    @unittest.skipIf(IS_LAPLACE, "of millrace-heat")
    def test_streamed_frames_are_the_resident_ones(self):
        for folder, limit in [("a", ""), ("b", "--staged --memory-limit 100K")]:
            report = self.report(f"--size 300 40 --steps 25 --every 10 --frames {folder} {limit}")
            self.assertEqual((report["frames"], report["streamed"]), (4, bool(limit)))
        for name in os.listdir("a"):
            self.assertEqual(Path("a", name).read_bytes(), Path("b", name).read_bytes())


unittest.main()
