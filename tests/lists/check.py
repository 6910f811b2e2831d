#!/usr/bin/env python3
"""Hides the functions that Go's and RustSec's advisories list, derives them, and compares.

It takes the alerts of saved scans (`agentyzer scan --format json`), each advisory once. Fix commits
come from the mirrors, or are not read at all.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def lists_functions(record):
    specifics = [entry.get("ecosystem_specific") or {} for entry in record.get("affected", [])]
    in_go = any(part.get("symbols") for it in specifics for part in it.get("imports", []))
    return in_go or any((it.get("affects") or {}).get("functions") for it in specifics)


def read_records(archives):
    """By each of their ids."""
    records = {}
    for archive in map(zipfile.ZipFile, archives):
        for record in (json.loads(archive.read(name)) for name in archive.namelist()):
            if lists_functions(record):
                records.update(dict.fromkeys([record["id"], *(record.get("aliases") or [])], record))
    return records


def read_alerts(scans, records):
    alerts = {}
    for scan in scans:
        for row in json.loads(scan.read_text())["assessments"]:
            for copy in row["assessment"]["copies"]:
                is_published = copy["package"] not in ("stdlib", "toolchain")
                if row["vuln_id"] in records and copy["in_range"] and copy["version"] and is_published:
                    alerts.setdefault(records[row["vuln_id"]]["id"], (copy["package"], copy["version"]))
    return sorted(alerts.items())


def check(binary, record, package, version, mirrors):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "advisory.json").write_text(json.dumps(record))
        command = [binary, "flaw", record["id"], version, "--package", package, "--advisories", folder]
        env = {**os.environ, "AGENTYZER_FIX_MIRRORS": str(mirrors or Path(folder, "none"))}
        run = subprocess.run([*command, "--check-list", "--format=json"], env=env, capture_output=True, check=False)
    return json.loads(run.stdout) if run.returncode == 0 else None


def share(part, whole):
    return 100 * len(part) / max(len(whole), 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("scans", nargs="+", type=Path)
    parser.add_argument("--advisories", action="append", required=True, metavar="ZIP")
    parser.add_argument("--mirrors", type=Path)
    parser.add_argument("--min-covered", type=float, default=0, metavar="PERCENT")
    parser.add_argument("--min-confirmed", type=float, default=0, metavar="PERCENT")
    args = parser.parse_args()
    records = read_records(args.advisories)
    alerts = read_alerts(args.scans, records)
    with ThreadPoolExecutor(2) as pool:
        reports = pool.map(lambda it: check(args.binary, records[it[0]], *it[1], args.mirrors), alerts)

    checked, covered, whole, proving, confirmed, with_commit = [], [], [], [], [], []
    for (name, (package, version)), report in zip(alerts, reports, strict=True):
        lists = report and report["list_check"]
        if not lists or not lists["listed"]:
            continue
        missed = [it["name"] for it in lists["listed"] if not it["agrees"]]
        unlisted = [it["name"] for it in lists["proving"] if not it["agrees"]]
        is_whole = bool(report["unplaced"] or report["gaps"])
        for group, holds in [
            (checked, True),
            (whole, is_whole),
            (covered, is_whole or not missed),
            (proving, lists["proving"]),
            (confirmed, lists["proving"] and not unlisted),
            (with_commit, report["commits"]),
        ]:
            group += [name] if holds else []
        if missed and not is_whole:
            print(f"{name} {package} {version}: missed {len(missed)} of {len(lists['listed'])}: {missed[:6]}")
        if unlisted:
            print(f"{name} {package} {version}: unlisted {len(unlisted)} of {len(lists['proving'])}: {unlisted[:6]}")
    print(f"{len(checked)} of {len(alerts)} advisories list a function of the release; {len(with_commit)} got a commit")
    print(f"every listed function blocks in {share(covered, checked):.0f}%, {len(whole)} of them as a whole package")
    confirmed_share = share(confirmed, proving)
    print(f"{len(proving)} have proving places; all are listed or called from a listed one in {confirmed_share:.0f}%")
    is_met = share(covered, checked) >= args.min_covered and share(confirmed, proving) >= args.min_confirmed
    return 0 if checked and is_met else 1


if __name__ == "__main__":
    sys.exit(main())
