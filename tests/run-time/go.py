#!/usr/bin/env python3
"""Holds the analysis of Go modules to what really runs.

Each program in go/ is run with coverage, and then scanned against an advisory for each of a sample
of its dependencies' functions. None that ran may be cleared.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from oracle import Function, Traced, lines_of, main, run, run_quietly

PACKAGE = "{{if .Module}}{{.ImportPath}}\t{{.Module.Path}}\t{{.Module.Main}}\t{{.Dir}}{{end}}"
DECLARATION = re.compile(r"func (?:\((?:\w+ )?\*?(?P<receiver>\w+)(?:\[.*?\])?\) )?(?P<name>\w+)")


def blocks_by_file(counters: Path) -> dict[str, list[tuple[int, int, bool]]]:
    """Each block's line and column, and whether it ran."""
    profile = counters / "profile.txt"
    run("go", "tool", "covdata", "textfmt", f"-i={counters}", f"-o={profile}")
    blocks = defaultdict(list)
    for file, line, column, count in re.findall(r"^(.+):(\d+)\.(\d+),\S+ \d+ (\d+)$", profile.read_text(), re.M):
        blocks[file].append((int(line), int(column), count != "0"))
    return blocks


def trace(project: Path, build: Path) -> Iterator[Traced]:
    listed = run("go", "list", "-deps", "-f", PACKAGE, cwd=project)
    packages = {path: rest for path, *rest in (line.split("\t") for line in listed.splitlines())}
    counters, program = build / f"{project.name}-counters", build / project.name
    counters.mkdir(parents=True)
    run("go", "build", "-cover", f"-coverpkg={','.join(packages)}", "-o", program, cwd=project)
    run_quietly(program, {"GOCOVERDIR": str(counters)})
    blocks = blocks_by_file(counters)
    # `covdata func` leaves out generic receivers, and shows 0% for an empty function that ran.
    for file, line in re.findall(r"^(\S+):(\d+):\s", run("go", "tool", "covdata", "func", f"-i={counters}"), re.M):
        path, _, name = file.rpartition("/")
        module, is_main, folder = packages[path]
        if is_main == "true":
            continue
        # The line is that of the body, which a long signature precedes.
        found = next(filter(None, map(DECLARATION.match, reversed(lines_of(Path(folder, name))[: int(line)]))))
        symbol = ".".join(filter(None, [path, found["receiver"], found["name"]]))
        *_, ran = min(block for block in blocks[file] if block[0] >= int(line))
        yield Traced(Function(module, symbol), f"{name}:{line}", ran)


if __name__ == "__main__":
    main(__doc__, Path(__file__).parent / "go", "Go", trace)
