"""Draws the plots of the docs with Matplotlib. `beyond`, `schedules` and `timeline` each write one and return its file name."""

import json
import re

from sources import ROOT

METHODS = ["Jacobi", "Gauss-Seidel", "SOR"]
SCHEDULES = ["plain", "tiled", "tiled-norec", "async", "async-tiled"]
COLOURS = ["black", "#0072b2", "#009e73", "#cc79a7", "#d55e00"]
ADAPTIVE = 0


def figure_of(**shape):
    from matplotlib import pyplot  # Imported late, because the tables do not need it.
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "millrace"})
    return pyplot.subplots(layout="constrained", **shape)


def save(figure, name):
    figure.savefig(ROOT / "docs" / name, metadata={"Date": None, "Creator": None})
    return name


def times_of(cases):
    """Milliseconds by method, schedule and chunk."""
    return {tuple(map(int, re.findall(r":(\d+)", name))): case.ms for name, case in cases.items()}


def gain(cases, method, adaptive):
    """The speed-up of async-tiled over tiled-norec, both with the adaptive chunk or each with its best fixed one."""
    def least(schedule):
        return min(ms for key, ms in times_of(cases).items()
                   if key[:2] == (method, SCHEDULES.index(schedule)) and (key[2] == ADAPTIVE) == adaptive)
    return least("tiled-norec") / least("async-tiled")


def draw_method(axes, times, method):
    from matplotlib import ticker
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


def schedules(**cases_by_title):
    cases_by_title = {title: cases for title, cases in cases_by_title.items() if isinstance(cases, dict)}
    figure, rows = figure_of(nrows=len(cases_by_title), ncols=len(METHODS), squeeze=False,
                             figsize=(10, 3.2 * len(cases_by_title)))
    for row, (title, cases) in zip(rows, cases_by_title.items()):
        for method, axes in enumerate(row):
            draw_method(axes, times_of(cases), method)
            axes.set(title=f"{METHODS[method]}, {title}", xlabel="chunk, in sweeps")
        row[0].set_ylabel("milliseconds")
    rows[0][0].legend(fontsize="small")
    return save(figure, "schedules.svg")


def beyond(cases):
    """Draws the speed of millrace-hydro, with its temporaries discarded, against the size of its fields."""
    budget = 8
    figure, axes = figure_of(figsize=(8, 3))
    for rank, colour in (2, COLOURS[1]), (3, COLOURS[4]):
        runs = [cases[f"hydro_steps/{rank}/{case}"] for case in ("95/0", "200/1", "400/1")]
        axes.plot([run.GiB for run in runs], [run.speed for run in runs], marker="o", color=colour,
                  label=f"millrace, {rank}D")
    end = 1.05 * runs[-1].GiB
    axes.plot([0, budget], [1, 1], linestyle="--", color=COLOURS[0], label="plain Kokkos")
    axes.axvspan(budget, end, color="0.93", zorder=0)
    axes.text(1.05 * budget, 0.05, f"beyond the {budget} GiB of the GPU that the run may use",
              transform=axes.get_xaxis_transform())
    axes.set(xlabel="size of the fields, in GiB", ylabel="cells a second, over plain Kokkos", xlim=(0, end), ylim=(0, 1.15))
    axes.legend(loc="lower left")
    return save(figure, "beyond.svg")


def timeline(trace):
    """Draws the last loop in a trace. Successive chunks cycle through four colours."""
    events = json.loads(trace.read_text(encoding="utf-8"))["traceEvents"]
    tracks = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    spans = [event for event in events if event["ph"] == "X"]
    begin = max(later["ts"] for earlier, later in zip([None, *spans], spans)
                if later["args"]["chunk"] == 0 and (earlier is None or earlier["args"]["chunk"] > 8))
    figure, axes = figure_of(figsize=(10, 2.2))
    for track in tracks:
        own = [span for span in spans if span["tid"] == track and span["ts"] >= begin]
        axes.broken_barh([((span["ts"] - begin) / 1e3, span["dur"] / 1e3) for span in own], (track - 0.4, 0.8),
                         facecolors=[COLOURS[1 + span["args"]["chunk"] % 4] for span in own], linewidth=0)
    axes.set_yticks(list(tracks), list(tracks.values()))
    axes.set(xlabel="milliseconds", xmargin=0.005)
    axes.invert_yaxis()
    return save(figure, "timeline.svg")
