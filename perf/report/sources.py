"""Runs the benchmarks and the apps, and returns their figures. A benchmark runs at most once."""

import functools
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

ROOT = Path(__file__).resolve().parents[2]
BUILDS = {"cpu": ROOT / "build/host", "gpu": ROOT / "build/cuda"}
CORES = len(os.sched_getaffinity(0))


class Unavailable(Exception):
    """This machine cannot give a figure."""


def output_of(command, environment=(), folder=None):
    print("$", shlex.join(map(str, command)), file=sys.stderr, flush=True)
    return subprocess.run(command, check=True, text=True, cwd=folder, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, env={**os.environ, **dict(environment)}).stdout


def program(build, name):
    path = BUILDS[build] / "bin" / f"millrace-{name}"
    if not path.exists():
        raise Unavailable(f"there is no {path.relative_to(ROOT)}")
    return path


def benchmarks(command, pattern, environment):
    """The counters, and the time as `ms`, of each case whose name matches the regular expression `pattern`."""
    text = output_of([*command, "--benchmark_format=json", f"--benchmark_filter=^({pattern})/iterations"],
                     environment)
    cases = {}
    for case in json.loads(text or "{}").get("benchmarks", []):
        name = case["name"].split("/iterations")[0]
        if case.get("error_occurred") or case.get("label"):
            raise RuntimeError(f"{name}: {case.get('error_message') or case['label']}")
        cases[name] = SimpleNamespace(**case, ms=case["real_time"])
    if not cases:
        raise Unavailable(f"no benchmark is named {pattern}")
    return cases


@functools.cache
def cases(build, pattern):
    name = "sparse-perf" if pattern.startswith("sparse") else "perf"
    binding = {"OMP_PROC_BIND": "spread", "OMP_PLACES": "threads"} if build == "cpu" else {"OMP_PROC_BIND": "false"}
    return benchmarks([program(build, name)], pattern, binding)


def gpu(name):
    return cases("gpu", name)[name]


def cpu(name):
    return cases("cpu", name)[name]


@functools.cache
def ranks(name):
    """A case of the MPI benchmarks, in which N stands for the number of cores."""
    name = re.sub(r"\bN\b", str(CORES), name)
    command = ["mpirun", "--use-hwthread-cpus", "-n", str(CORES), program("cpu", "mpi-perf")]
    return benchmarks(command, name, {"OMP_NUM_THREADS": "1", "OMP_PROC_BIND": "false"})[name]


@functools.cache
def multigrid_gpu(name):
    """The preset `cuda` must have found a hypre that runs on the GPU."""
    return benchmarks([program("gpu", "multigrid-perf")], name, {"OMP_PROC_BIND": "false"})[name]


@functools.cache
def multigrid(name):
    """hypre runs with one rank on each core, and millrace with as many threads on the first rank."""
    command = ["mpirun", "--use-hwthread-cpus", "--bind-to", "none", "-n", str(CORES), program("cpu", "multigrid-perf")]
    return benchmarks(command, name, {"OMP_NUM_THREADS": str(CORES), "OMP_PROC_BIND": "false"})[name]


def app(line, folder):
    """Runs the command line of an app on the GPU, and returns its JSON report."""
    name, *flags = shlex.split(line)
    text = output_of([program("gpu", name), *flags, "--json"], {"OMP_PROC_BIND": "false"}, folder)
    return SimpleNamespace(**json.loads(text))


@functools.cache
def compiler(build):
    program(build, "perf")
    text = output_of([sys.executable, ROOT / "perf/compile/compare.py", BUILDS[build]])
    return SimpleNamespace(**{name: float(value) for name, value in re.findall(r"(\w+) ([\d.]+)", text)})


def hardware(with_gpu):
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text(encoding="utf-8"))
    host = f"{CORES} cores of {processor[1] if processor else os.uname().machine}"
    if not with_gpu:
        return host
    return output_of(["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]).splitlines()[0] + ", " + host
