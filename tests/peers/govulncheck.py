#!/usr/bin/env python3
"""Compares verdicts on Go projects, standard library included, with govulncheck's. See docs/accuracy.md."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def messages(text: str) -> Iterator[Any]:
    decoder, rest = json.JSONDecoder(), text.strip()
    while rest:
        message, end = decoder.raw_decode(rest)
        rest = rest[end:].lstrip()
        yield message


def called(project: Path, database: Path, version: str) -> dict[str, bool]:
    """For each advisory that matches a version, whether the peer finds one of its symbols called."""
    env = {**os.environ, "GOVERSION": f"go{version}", "CGO_ENABLED": "0"}
    command = ["govulncheck", "-format=json", f"-db={database.as_uri()}", "./..."]
    output = subprocess.run(command, cwd=project, env=env, stdout=subprocess.PIPE, text=True, check=True).stdout
    found: dict[str, bool] = {}
    for finding in (message["finding"] for message in messages(output) if "finding" in message):
        found[finding["osv"]] = found.get(finding["osv"], False) or "function" in finding["trace"][0]
    return found


def verdicts(binary: str, project: Path, advisories: Path, version: str) -> dict[str, str]:
    command = [binary, "scan", str(project), "--no-llm", "--format=json", f"--advisories={advisories}"]
    command.append(f"--go-version={version}")
    entries = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)["triage"]["entries"]
    # The worst entry of an advisory comes first.
    return {name: entry["verdict"] for entry in reversed(entries) for name in [entry["vuln_id"], *entry["aliases"]]}


def lists_symbols(record: Any) -> bool:
    imports = [it for affected in record["affected"] for it in affected.get("ecosystem_specific", {}).get("imports", [])]
    return bool(imports) and all(it.get("symbols") for it in imports)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("advisories", type=Path, help="Go's advisories, as OSV's all.zip")
    parser.add_argument("projects", nargs="+", type=Path)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the peer's answers here, and use them again")
    args = parser.parse_args()
    total: Counter[tuple[bool, str]] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        database = Path(scratch) / "database"
        with zipfile.ZipFile(args.advisories) as archive:
            archive.extractall(database)
        for project in args.projects:
            # The first release that can build it has the most advisories.
            line = re.search(r"^go (1\.\d+)(\.\d+)?", (project / "go.mod").read_text(), re.MULTILINE)
            version = line[1] + (line[2] or ".0") if line else "1.16.0"
            kept = (args.keep or Path(scratch)) / f"{project.name}.json"
            if not kept.exists():
                kept.write_text(json.dumps(called(project, database, version)))
            ours = verdicts(args.binary, project, args.advisories, version)
            for name, is_called in json.loads(kept.read_text()).items():
                verdict = ours.get(name, "Not Affected")
                if is_called and verdict == "Not Affected":
                    print(f"{project.name}: {name} is called, but cleared")
                    total[True, "missed"] += 1
                if lists_symbols(json.loads((database / f"{name}.json").read_text())):
                    total[is_called, verdict] += 1
    missed = total.pop((True, "missed"), 0)
    for (is_called, verdict), count in sorted(total.items()):
        print(f"{'called' if is_called else 'not called':12}{verdict:20}{count:5}")
    same = total[True, "Affected"] + total[False, "Not Affected"]
    alike = sum(count for (is_called, verdict), count in total.items() if is_called == (verdict != "Not Affected"))
    print(
        f"{total.total()} advisories list symbols: {100 * same / total.total():.0f}% get the same verdict, "
        f"and {100 * alike / total.total():.0f}% are open or cleared alike; {missed} called ones are cleared"
    )
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
