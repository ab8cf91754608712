"""Runs millrace-heat, whose path is the first argument, with the variables of several launchers."""

import json
import os
import subprocess
import unittest

from app_fixture import APP, AppTest

MPIEXEC = os.environ.get("MPIEXEC_EXECUTABLE", "mpirun")
RUN = [APP, "--json", "--size", "20", "10", "--steps", "3", "--output", "out.npy"]
# On one host, the search for a faster network only takes time.
os.environ.setdefault("OMPI_MCA_pml", "ob1")


def run_with(variables, launcher=()):
    """Open MPI's launcher is left with what any PMIx launcher sets: a rank, and no size."""
    command = [*launcher, "env", "-u", "OMPI_COMM_WORLD_RANK", "-u", "OMPI_COMM_WORLD_SIZE", *variables.split(), *RUN]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120)


class Launchers(AppTest):
    def assert_one_report(self, done, ranks):
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual([json.loads(line)["ranks"] for line in done.stdout.splitlines()], [ranks])

    def test_ranks_that_are_not_told_their_number_share_one_run(self):
        # The second is what the ranks inherit if Slurm has started the launcher's daemon.
        for variables in ["", "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1"]:
            with self.subTest(variables=variables):
                self.assert_one_report(run_with(variables, [MPIEXEC, "-n", "2"]), 2)

    def test_a_single_process_runs_alone(self):
        for variables in ["PALS_RANKID=0", "SLURM_PROCID=0",
                          "PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.7.0 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1"]:
            with self.subTest(variables=variables):
                self.assert_one_report(run_with(variables), 1)

    def test_ranks_that_mpi_does_not_join_write_nothing_and_one_says_why(self):
        for variables, code in [("PALS_RANKID=1", 1), ("PALS_RANKID=2", 0), ("PMI_RANK=1", 1),
                                ("PMI_RANK=0 PMI_SIZE=2", 1), ("SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2", 1)]:
            with self.subTest(variables=variables):
                done = run_with(variables)
                self.assertEqual((done.returncode, done.stdout, os.listdir()), (code, "", []), done.stderr)
                self.assertEqual(done.stderr.count("without this launcher's MPI"), code)


unittest.main()
