#!/usr/bin/env python3
"""Runs `agentyzer scan` beside osv-scanner and Jelly on the same inputs. See docs/performance.md."""

import argparse
import json
import os
import re
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from costs import Cost, measure
from inputs import TIMES, edit, lines, multiply_advisories, multiply_source, project_with_findings, record

CASES = Path(__file__).parent.parent / "evaluation/real.jsonl"
ALL, DERIVED = ".", "blobs/cache/derived"
PROJECTS = {
    "prometheus/alertmanager": "Go",
    "GoogleContainerTools/kaniko": "Go",
    "42wim/matterbridge": "Go",
    "sissbruecker/linkding": "PyPI",
    "thelounge/thelounge": "npm",
}


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        self.data, self.result = scratch / "data", scratch / "result.json"

    def median(self, run: Callable[[], Cost]) -> Cost:
        return sorted((run() for _ in range(self.options.runs)), key=lambda cost: cost.cpu)[self.options.runs // 2]

    def checkout(self, name: str) -> Path:
        sources = (json.loads(line)["source"] for line in CASES.read_text().splitlines())
        commit = next(source["commit"] for source in sources if source.get("github") == name)
        tree = self.scratch / name.replace("/", "+")
        if tree.exists():
            return tree
        subprocess.run(["git", "init", "-q", tree], check=True)
        if self.options.mirrors:
            mirror = self.options.mirrors.resolve() / tree.name
            objects = (mirror / "repo" if (mirror / "repo").exists() else mirror) / "objects"
            (tree / ".git/objects/info/alternates").write_text(f"{objects}\n")
        else:
            subprocess.run(["git", "fetch", "-q", "--depth=1", f"https://github.com/{name}", commit], cwd=tree, check=True)
        subprocess.run(["git", "checkout", "-q", commit], cwd=tree, check=True)
        return tree

    def advisories(self, ecosystem: str) -> Path:
        """One zip, where the peer looks for it."""
        path = self.scratch / "osv-scanner" / ecosystem / "all.zip"
        path.parent.mkdir(parents=True, exist_ok=True)
        zips = [folder / f"{ecosystem}.zip" for folder in self.options.advisories]
        if whole := next(filter(Path.exists, zips), None):
            return Path(shutil.copyfile(whole, path))
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as packed:
            for file in (file for folder in self.options.advisories for file in folder.glob("*.json")):
                if f'"{ecosystem}"' in file.read_text():
                    packed.write(file, file.name)
        return path

    def peer(self, tree: Path, calls: bool) -> Cost:
        flag = "--call-analysis=go" if calls else "--no-call-analysis=go"
        env = {"OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY": str(self.scratch), "GOTOOLCHAIN": "local", "GOPROXY": "off"}
        env["CGO_ENABLED"] = "0"
        cost = measure(["osv-scanner", "scan", "source", "--offline", "--format=json", flag, tree], env, self.result, (0, 1))
        if calls and '"called": true' not in self.result.read_text():
            sys.exit(f"the peer analysed no calls:\n{self.result.with_suffix('.err').read_text()}")
        return cost

    def scan(self, tree: Path, advisories: Path, *more: str | Path, drop: str | None = None) -> Cost:
        """`drop` is the part of the data folder that is deleted first."""
        if drop:
            shutil.rmtree(self.data / drop, ignore_errors=True)
        command = [self.options.binary, "scan", tree, "--no-llm", "--format=json", "--advisories", advisories, *more]
        offline = ["--offline"] if (tree / "vendor").exists() or (tree / "node_modules").exists() else []
        return measure([*command, *offline], {"AGENTYZER_DATA_DIR": str(self.data)}, self.result)

    def fresh_checkout(self, name: str) -> Path:
        shutil.rmtree(self.checkout(name))
        return self.checkout(name)

    def assessments(self) -> list[Any]:
        return list(json.loads(self.result.read_text())["assessments"])

    def compare(self, name: str) -> None:
        tree, advisories = self.checkout(name), self.advisories(PROJECTS[name])
        listing = self.median(lambda: self.peer(tree, calls=False))
        calls = self.median(lambda: self.peer(tree, calls=True)) if PROJECTS[name] == "Go" else None
        cold = self.median(lambda: self.scan(tree, advisories, drop=ALL))
        uncached = self.assessments()
        first = cold if calls else self.median(lambda: self.scan(tree, advisories, drop=DERIVED))
        rows = [("peer, no calls", listing, "")]
        if calls:
            rows += [("peer, with calls", calls, ""), ("empty cache", cold, f"{cold.against(calls)} of the row above")]
        else:
            rows += [("empty cache", cold, ""), ("only downloads", first, "")]
        for label, source in [("again", lambda: tree), ("fresh checkout", lambda: self.fresh_checkout(name))]:
            cost = self.median(lambda source=source: self.scan(source(), advisories))
            rows.append((label, cost, f"{cost.against(listing)} of the peer without calls"))
            if self.assessments() != uncached:
                sys.exit(f"{name}: cached and uncached results differ")
        edited = self.median(lambda: self.scan(edit(tree), advisories))
        rows.append(("one file changed", edited, f"{edited.against(first)} of the first analysis"))
        print(f"{name}: {len(uncached)} advisories")
        for label, cost, ratios in rows:
            print(f"  {label:16} {cost}   {ratios}", flush=True)

    def jelly(self, tree: Path) -> None:
        """Both build the call graph of an installed Node program."""
        manifest, advisories = json.loads((tree / "package.json").read_text()), self.scratch / "node.json"
        advisories.write_text(json.dumps([record(*it) for it in enumerate(manifest["dependencies"])]))
        commands = manifest["bin"].values() if isinstance(manifest["bin"], dict) else [manifest["bin"]]
        command = ["jelly", "--basedir", tree, *(tree / it for it in commands)]
        peer = self.median(lambda: measure(command, {}, self.result))
        cost = self.median(lambda: self.scan(tree, advisories, drop=ALL))
        print(f"{manifest['name']}\n  Jelly            {peer}\n  empty cache      {cost}   {cost.against(peer)}", flush=True)

    def findings(self, advisories: int) -> None:
        costs = []
        for count in (500, 500 * TIMES):
            tree, records, report = project_with_findings(self.scratch / f"findings{count}", count, advisories)
            costs.append(self.median(partial(self.scan, tree, records, "--findings", report, drop=ALL)))
            print(f"{count:5,} findings, {advisories:,} advisories {costs[-1]}   {costs[-1].against(costs[0])}", flush=True)

    def server(self, name: str) -> None:
        tree, advisories = self.checkout(name), self.advisories("Go")
        self.scan(tree, advisories)
        verdicts = {row["vuln_id"]: row["assessment"]["verdict"] for row in self.assessments()}
        shutil.rmtree(self.data / DERIVED)
        config = self.scratch / "config"
        config.mkdir()
        (config / "repos.yaml").write_text(f"components:\n  app:\n    url: file://{tree}\n")
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        env = {"DATA_DIR": self.data, "CONFIG_DIR": config, "ADVISORIES": advisories, "OFFLINE": "true"}
        env_text = {**os.environ, "LLM_BACKEND": "none", **{f"AGENTYZER_{key}": str(value) for key, value in env.items()}}
        command = [self.options.binary, "serve", f"--port={port}"]
        with subprocess.Popen(command, env=env_text, stderr=subprocess.PIPE, text=True) as server:
            try:
                next(line for line in server.stderr or [] if str(port) in line)
                times = [assess(port, id, verdict) for id, verdict in verdicts.items()][1:]
            finally:
                server.terminate()
                server.communicate()
        print(
            f"{name}: one more of {len(times)} CVEs through the server: median {statistics.median(times) * 1000:.0f} ms"
        )

    def scale(self, name: str) -> None:
        tree, advisories = self.checkout(name), self.advisories("Go")
        large, many = (
            multiply_source(tree, self.scratch / "large"),
            multiply_advisories(advisories, self.scratch / "many.zip"),
        )
        once = self.median(lambda: self.scan(tree, advisories, drop=ALL))
        print(f"{name}, empty cache\n  {lines(tree):9,} lines, {len(self.assessments()):4} advisories {once}")
        for source, records in [(large, advisories), (tree, many)]:
            cost = self.scan(source, records, drop=ALL)
            print(
                f"  {lines(source):9,} lines, {len(self.assessments()):4} advisories {cost}   {cost.against(once)}",
                flush=True,
            )


def assess(port: int, id: str, verdict: str) -> float:
    body = json.dumps({"vuln_id": id, "component_name": "app"}).encode()
    request = urllib.request.Request(f"http://127.0.0.1:{port}/assess?sync=true", body, {"Content-Type": "application/json"})
    start = time.monotonic()
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        if json.load(reply)["assessment"]["verdict"] != verdict:
            sys.exit(f"the server and the scan differ on {id}")
    return time.monotonic() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument(
        "--advisories", type=Path, action="append", required=True, help="a folder with ECOSYSTEM.zip, or OSV records"
    )
    parser.add_argument("--mirrors", type=Path, help="a folder of repositories named owner+name, in place of fetching")
    parser.add_argument("--node", type=Path, nargs="+", default=[], help="installed Node programs to compare with Jelly")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", default="", help="a pattern for a project's name, jelly, server, findings or scale")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench, first = Bench(options, Path(scratch)), next(iter(PROJECTS))
        parts = [
            *((name, bench.compare, name) for name in PROJECTS),
            *(("jelly", bench.jelly, tree.resolve()) for tree in options.node),
            ("server", bench.server, first),
            ("findings", bench.findings, 20_000),
            ("scale", bench.scale, first),
        ]
        for label, part, name in parts:
            if re.search(options.only, label):
                part(name)


if __name__ == "__main__":
    main()
