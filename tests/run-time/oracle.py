"""What the run-time checks share: a scan against one made-up advisory for each function of a sample."""

import argparse
import functools
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple


class Function(NamedTuple):
    package: str
    symbol: str


class Traced(NamedTuple):
    function: Function
    place: str
    ran: bool


Verdicts = dict[Function, str]
# Builds and runs a project, given a folder for what it builds.
Tracer = Callable[[Path, Path], Iterable[Traced]]


def run(*command: str | Path, **options: Any) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def run_quietly(program: Path, env: Mapping[str, str]) -> None:
    done = subprocess.run([program], env={**os.environ, **env}, capture_output=True, text=True, timeout=600)
    if done.returncode:
        sys.exit(f"{program.name} failed:\n{done.stderr}")


@functools.cache
def lines_of(file: Path) -> list[str]:
    return file.read_text(encoding="utf-8").split("\n")


def sample_of(functions: Iterable[Function], size: int, seed: int = 0) -> list[Function]:
    ordered = sorted(set(functions))
    return random.Random(seed).sample(ordered, min(size, len(ordered)))


def verdicts(
    binary: str, project: Path, ecosystem: str, functions: list[Function], folder: Path, env: Mapping[str, str]
) -> Verdicts:
    folder.mkdir()
    ids = {f"CVE-2099-{10000 + number}": function for number, function in enumerate(functions)}
    for id, (package, symbol) in ids.items():
        affected = {
            "package": {"ecosystem": ecosystem, "name": package},
            "ranges": [{"type": "ECOSYSTEM", "events": [{"introduced": "0"}]}],
            "ecosystem_specific": {"symbols": [symbol]},
        }
        (folder / f"{id}.json").write_text(
            json.dumps({"id": id, "modified": "2099-01-01T00:00:00Z", "affected": [affected]})
        )
    options = ["--no-llm", "--format=json", f"--advisories={folder}", *(f"--vuln={id}" for id in ids)]
    rows = json.loads(run(binary, "scan", project, *options, env=env, stderr=subprocess.DEVNULL))["assessments"]
    return {ids[row["vuln_id"]]: row["assessment"]["verdict"] for row in rows}


def print_row(name: str, ran: list[Function], rest: list[Function], found: Verdicts) -> None:
    def counts(functions: list[Function]) -> dict[str, int]:
        return dict(Counter(found[each] for each in functions))

    print(name, "ran:", counts(ran), "did not:", counts(rest), flush=True)


def check(program: Path, ecosystem: str, trace: Tracer, arguments: argparse.Namespace, scratch: Path) -> list[str]:
    project = shutil.copytree(program, scratch / program.name)
    traced = list(trace(project, scratch / "build"))
    # Several functions can have one symbol. It ran if any of them did.
    places = {each.function: each.place for each in traced if each.ran}
    ran = sample_of(places, arguments.sample, arguments.seed)
    rest = sample_of({each.function for each in traced} - places.keys(), arguments.sample, arguments.seed)
    env = {**os.environ, "AGENTYZER_DATA_DIR": str(scratch / "data"), "AGENTYZER_FIX_MIRRORS": str(scratch / "none")}
    found = verdicts(arguments.binary, project, ecosystem, ran + rest, scratch / f"{program.name}-advisories", env)
    print_row(program.name, ran, rest, found)
    faults = [f"{each.symbol} ({places[each]}) ran, and is cleared" for each in sorted(ran) if found[each] == "Not Affected"]
    if not ran:
        faults.append("no function ran")
    if {"Affected", "Not Affected"}.isdisjoint(found.values()):
        faults.append("the scan decided nothing")
    return [f"{program.name}: {fault}" for fault in faults]


def main(description: str, folder: Path, ecosystem: str, trace: Tracer) -> None:
    programs = sorted(each.name for each in folder.iterdir() if each.is_dir())
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("binary", help="the agentyzer executable")
    parser.add_argument("sample", nargs="?", type=int, default=300, help="how many that ran, and how many that did not")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", action="append", choices=programs, help="may be repeated")
    arguments = parser.parse_args()
    faults = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in dict.fromkeys(arguments.only or programs):
            faults += check(folder / name, ecosystem, trace, arguments, Path(scratch))
    sys.exit("\n".join(faults) or None)
