#!/usr/bin/env python3
"""Check that time and memory grow in proportion to the input.

    growth.py PATH [GLOB ...] [--scale FACTOR]

Each shape is run at a size N and at 10N, so a ratio of 10 is linear and 100 is quadratic. Time is
the processor's, and memory is the peak. The exit status is 1 if any ratio is over 25.
"""

import argparse
import fnmatch
import itertools
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from growth_shapes import SHAPES, Shape

WORST_RATIO = 25
ENV = {**os.environ, "TF_CLI_CONFIG_FILE": os.devnull, "TF_INPUT": "0"}


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def expand(template: str, size: int, folder: Path) -> Iterator[str]:
    """The text in pieces, since a child's peak memory starts at that of this process."""
    parts = re.split("[«»]", template.replace("@n", str(size)).replace("@here", str(folder)))
    for at, part in enumerate(parts):
        if at % 2 == 0:
            yield part
            continue
        for i in range(size):
            yield part.replace("@i", str(i)).replace("@j", str(i + 1)).replace("@h", str(i // 2))


def write(files: dict[str, str], size: int, folder: Path) -> None:
    for name, template in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        with (folder / name).open("w") as file:
            file.writelines(expand(template, size, folder))


def limit_child() -> None:
    """Keeps a quadratic shape from taking the whole machine."""
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    resource.setrlimit(resource.RLIMIT_DATA, (6 << 30, 6 << 30))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


class Failed(Exception):
    """A command ended with another status than its shape's."""


def run(cli: str, command: str, size: int, folder: Path, status: int = 0) -> Cost:
    words = "".join(expand(command, size, folder)).split()
    with tempfile.TemporaryFile() as errors:
        child = subprocess.Popen([cli, *words], cwd=folder, env=ENV, stdin=subprocess.DEVNULL,
                                 stdout=subprocess.DEVNULL, stderr=errors, preexec_fn=limit_child)
        _, ending, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(ending)
        if child.returncode != status:
            errors.seek(0)
            said = " ".join(errors.read(300).decode(errors="replace").split())
            raise Failed(f"`{words[0]}` exited with {child.returncode} at {size:,}. {said}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def measure(cli: str, shape: Shape, size: int) -> Cost:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write({"main.tf": shape.main, **shape.files}, size, folder)
        for command in ("get", *shape.setup):
            run(cli, command, size, folder)
        write(shape.changed, size, folder)
        return run(cli, shape.command, size, folder, shape.status)


@dataclass(frozen=True)
class Growth:
    """The cost of one shape at N and at 10N."""

    name: str
    small: Cost
    large: Cost

    @property
    def time(self) -> float:
        return self.large.seconds / self.small.seconds

    @property
    def memory(self) -> float:
        return self.large.megabytes / self.small.megabytes

    def cells(self) -> str:
        return (f"{self.small.seconds:.2f} and {self.large.seconds:.2f} s | {self.time:.1f} | "
                f"{self.small.megabytes:.0f} and {self.large.megabytes:.0f} MB | {self.memory:.1f}")


def print_summary(results: list[Growth]) -> None:
    """The table in docs/performance.md, with a row for each group of shapes."""
    print("\n| Group | Shapes | Median time ratio | Worst time ratio | Worst memory ratio |\n|---|--:|--:|---|---|")
    for group, members in itertools.groupby(results, lambda growth: growth.name.split("/")[0]):
        rows = list(members)
        slowest, largest = max(rows, key=lambda row: row.time), max(rows, key=lambda row: row.memory)
        print(f"| `{group}` | {len(rows)} | {statistics.median(row.time for row in rows):.1f} "
              f"| {slowest.time:.1f}, `{slowest.name}` | {largest.memory:.1f}, `{largest.name}` |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cli", type=os.path.abspath, metavar="PATH")
    parser.add_argument("globs", nargs="*", default=["*"], metavar="GLOB", help="the shapes to run, such as 'flags/*'")
    parser.add_argument("--scale", type=float, default=1, metavar="FACTOR",
                        help="multiplies every N: 0.2 suits a debug build")
    options = parser.parse_intermixed_args()
    names = [name for name in SHAPES if any(fnmatch.fnmatch(name, glob) for glob in options.globs)]
    if not names:
        parser.error("no shape has such a name")

    print("| Shape | N | Time at N and 10N | Ratio | Memory at N and 10N | Ratio |\n|---|--:|--:|--:|--:|--:|")
    results, failed = [], []
    for name in names:
        shape = SHAPES[name]
        size = max(1, round(shape.size * options.scale))
        try:
            growth = Growth(name, measure(options.cli, shape, size), measure(options.cli, shape, 10 * size))
        except Failed as failure:
            print(f"| {name} | {size:,} | {failure} |", flush=True)
            failed.append(name)
            continue
        print(f"| {name} | {size:,} | {growth.cells()} |", flush=True)
        results.append(growth)
        if max(growth.time, growth.memory) > WORST_RATIO:
            failed.append(name)
    print_summary(results)
    if failed:
        print(f"\nFailed, or not linear: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
