#!/usr/bin/env python3
"""Usage: perf/compile/compare.py BUILD

Prints the CPU seconds that a build's compiler takes for a file with one chunked loop and for the
same loop in plain Kokkos, and their ratio. Each is the median of five rounds.
"""

import json
import os
import pathlib
import re
import resource
import statistics
import subprocess
import sys


def seconds(entry):
    command = re.sub(r" -o \S+", " -o " + os.devnull, entry["command"])
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, shell=True, check=True, cwd=entry["directory"])
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


if len(sys.argv) != 2:
    sys.exit(__doc__)
entries = json.loads(pathlib.Path(sys.argv[1], "compile_commands.json").read_text())
twins = [next(e for e in entries if e["file"].endswith(f"compile/{name}.cpp"))
         for name in ("chunked", "plain")]
rounds = [[seconds(twin) for twin in twins] for _ in range(5)]
chunked, plain = (statistics.median(times) for times in zip(*rounds))
print(f"chunked {chunked:.2f} s, plain {plain:.2f} s, "
      f"ratio {statistics.median(c / p for c, p in rounds):.2f}")
