#!/usr/bin/env python3
"""Usage: perf/plot_schedules.py PLOT.svg TITLE=RESULTS.json ...

Draws a row of plots for each file from
`millrace-perf --benchmark_filter=schedules --benchmark_out=RESULTS.json`. It needs Matplotlib.
"""

import json
import re
import sys

from matplotlib import pyplot, ticker

METHODS = ["Jacobi", "Gauss-Seidel", "SOR"]
SCHEDULES = ["plain", "tiled", "tiled-norec", "async", "async-tiled"]
COLOURS = ["black", "#0072b2", "#009e73", "#cc79a7", "#d55e00"]
ADAPTIVE = 0


def read(path):
    """Milliseconds by method, schedule and chunk."""
    with open(path, encoding="utf-8") as file:
        runs = json.load(file)["benchmarks"]
    return {tuple(map(int, re.findall(r":(\d+)", run["name"])[:3])): run["real_time"]
            for run in runs if run["name"].startswith("schedules/")}


def draw(axes, times, method):
    chunks = sorted({chunk for _, schedule, chunk in times if schedule > 0} - {ADAPTIVE})
    axes.axhline(times[method, 0, 1], color=COLOURS[0], linestyle="--", label=SCHEDULES[0])
    for schedule in range(1, len(SCHEDULES)):
        axes.plot([times[method, schedule, chunk] for chunk in chunks], marker="o", markersize=3,
                  color=COLOURS[schedule], label=SCHEDULES[schedule])
        axes.plot(len(chunks), times[method, schedule, ADAPTIVE], marker="*", color=COLOURS[schedule])
    axes.set_xticks(range(len(chunks) + 1), [*chunks, "auto"])
    axes.set_yscale("log")
    axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(ticker.NullFormatter())


def main(plot, *sources):
    pyplot.rcParams["svg.fonttype"] = "none"
    figure, rows = pyplot.subplots(len(sources), len(METHODS), figsize=(10, 3.2 * len(sources)),
                                   squeeze=False, layout="constrained")
    for row, source in zip(rows, sources):
        title, path = source.split("=", 1)
        for method, axes in enumerate(row):
            draw(axes, read(path), method)
            axes.set(title=f"{METHODS[method]}, {title}", xlabel="chunk, in sweeps")
        row[0].set_ylabel("milliseconds")
    rows[0][0].legend(fontsize="small")
    figure.savefig(plot, metadata={"Date": None})


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
