"""Measures what tables.md asks for, and writes each table between its markers in docs/performance.md.

In tables.md, text in braces is a Python expression over the functions of sources.py and
plots.py. A figure that this machine cannot give becomes a dash, and a table with no figure at all is left unchanged.
"""

import argparse
import functools
import re
import sys
import tempfile
from pathlib import Path

import plots
import sources

PAGE = sources.ROOT / "docs/performance.md"
SECTION = re.compile(r"<!-- (\w+) -->\n(.*?)\n<!-- end -->", re.DOTALL)
FIGURE = re.compile(r"\{(.*?)\}")


def shown(value):
    """Formats a figure with three significant digits, and never with an exponent."""
    if isinstance(value, str):
        return value
    if value == int(value) and abs(value) > 1:
        return str(int(value))
    magnitude = int(f"{value:.2e}".split("e")[1])
    return f"{value:.{max(0, 2 - magnitude)}f}"


class Missing:
    """The value of a name in tables.md whose figures this machine cannot measure."""

    def __getattr__(self, name):
        raise sources.Unavailable(name)


def filled(template):
    """Returns the table with its figures filled in, or None if none could be measured."""
    measured = []

    def figure(match):
        try:
            text = shown(eval(match[1], names))
        except sources.Unavailable:
            names.update(dict.fromkeys(re.findall(r"(\w+) :=", match[1]), Missing()))
            return "–"
        measured.append(match[1])
        return text

    with tempfile.TemporaryDirectory(dir=sources.BUILDS["cpu"].parent) as folder:
        names = {**vars(sources), "app": functools.partial(sources.app, folder=folder), "plots": plots,
                 "folder": Path(folder)}
        table = FIGURE.sub(figure, template)
    with_gpu = any(re.search(r'gpu\(|app\(|cases\("gpu"', expression) for expression in measured)
    return f"{table}\n\n*{sources.hardware(with_gpu)}*" if measured else None


def main():
    templates = dict(SECTION.findall(Path(__file__).with_name("tables.md").read_text(encoding="utf-8")))
    parser = argparse.ArgumentParser(prog="scripts/bench", description="Measures the tables of docs/performance.md.")
    parser.add_argument("tables", nargs="*", metavar="TABLE", help="by default, all")
    parser.add_argument("--list", action="store_true", help="print the tables' names, and measure nothing")
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - set(templates):
        parser.error(f"no table is named {', '.join(sorted(unknown))}; see --list")
    if odd := set(templates) ^ set(dict(SECTION.findall(PAGE.read_text(encoding="utf-8")))):
        sys.exit(f"{PAGE.name} and tables.md differ in the marks {', '.join(sorted(odd))}")
    if arguments.list:
        for template in templates.values():
            for figure in FIGURE.findall(template):
                compile(figure, "tables.md", "eval")
        print("\n".join(templates))
        return

    for name in arguments.tables or templates:
        table = filled(templates[name])
        if table is None:
            print(f"The table {name} stays as it is, as no build here has its programs", file=sys.stderr)
            continue
        section = f"<!-- {name} -->\n{table}\n<!-- end -->"
        page = PAGE.read_text(encoding="utf-8")
        PAGE.write_text(SECTION.sub(lambda match: section if match[1] == name else match[0], page), encoding="utf-8")


main()
