"""Changed and enlarged inputs."""

import json
import re
import shutil
import time
import zipfile
from pathlib import Path
from typing import Any

TIMES = 10


def edit(tree: Path) -> Path:
    """Adds a function to the project's largest source file."""
    additions = {".go": "func added{}() {{}}", ".py": "def added{}(): pass", ".js": "function added{}() {{}}"}
    suffix = ".go" if (tree / "go.mod").exists() else ".py" if (tree / "requirements.txt").exists() else ".js"
    own = (path for path in tree.rglob(f"*{suffix}") if not re.search("vendor|test", str(path.relative_to(tree))))
    with max(own, key=lambda path: path.stat().st_size).open("a") as file:
        print("\n" + additions[suffix].format(time.time_ns()), file=file)
    return tree


def lines(tree: Path) -> int:
    return sum(path.read_bytes().count(b"\n") for path in tree.rglob("*.go"))


def multiply_source(tree: Path, large: Path) -> Path:
    """One Go module with renamed copies of its code and of every vendored module, all of them in use."""
    shutil.copytree(tree, large, ignore=shutil.ignore_patterns(".git"))
    module = (tree / "go.mod").read_text().split()[1].encode()
    listing = (tree / "vendor/modules.txt").read_text()
    for copy in (f"c{number}" for number in range(1, TIMES)):
        for path in tree.rglob("*.go"):
            place = path.relative_to(tree).as_posix()
            target = large / (f"vendor/{copy}.{place[7:]}" if place.startswith("vendor/") else f"{copy}/{place}")
            text = re.sub(rb'"(?=[\w-]+\.[\w.]+/[\w./-]+"\s)', f'"{copy}.'.encode(), path.read_bytes())
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(
                text.replace(f"{copy}.".encode() + module, module + f"/{copy}".encode()) + f"// {copy}\n".encode()
            )
        with (large / "vendor/modules.txt").open("a") as file:
            file.write(re.sub(r"(?m)^(# )?(?=\w)", rf"\g<0>{copy}.", listing))
    return large


def multiply_advisories(advisories: Path, many: Path) -> Path:
    with zipfile.ZipFile(advisories) as records, zipfile.ZipFile(many, "w", zipfile.ZIP_DEFLATED) as packed:
        for number, name in enumerate(records.namelist() * TIMES):
            record = {**json.loads(records.read(name)), "id": f"GO-2099-{number:05}", "aliases": []}
            packed.writestr(f"{record['id']}.json", json.dumps(record))
    return many


def record(number: int, package: str) -> dict[str, Any]:
    """An advisory on every release of an npm package."""
    affected = {
        "package": {"ecosystem": "npm", "name": package},
        "ranges": [{"type": "SEMVER", "events": [{"introduced": "0"}]}],
        "ecosystem_specific": {"symbols": ["parse"]},
    }
    return {"id": f"CVE-2099-{number:05}", "modified": "2099-01-01T00:00:00Z", "summary": "A flaw.", "affected": [affected]}


def project_with_findings(folder: Path, findings: int, advisories: int) -> tuple[Path, Path, Path]:
    """An installed npm project with a package for each ten findings, its advisories, and a Trivy report."""
    names = [f"package{number}" for number in range(findings // 10)]
    manifest = {"name": "app", "main": "index.js", "dependencies": dict.fromkeys(names, "1.0.0")}
    locked = {f"node_modules/{name}": {"version": "1.0.0"} for name in names}
    files = {
        "package.json": json.dumps(manifest),
        "package-lock.json": json.dumps({"lockfileVersion": 3, "packages": {"": manifest, **locked}}),
        "index.js": "".join(f"require('{name}').parse();\n" for name in names[::2]),
    }
    for name in names:
        files[f"node_modules/{name}/package.json"] = json.dumps({"name": name, "version": "1.0.0"})
        files[f"node_modules/{name}/index.js"] = "exports.parse = function parse() {};\n"
    for path, text in files.items():
        (folder / "app" / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / "app" / path).write_text(text)
    records = [record(number, f"package{number // 10}") for number in range(advisories)]
    with zipfile.ZipFile(folder / "npm.zip", "w", zipfile.ZIP_DEFLATED) as packed:
        for one in records:
            packed.writestr(f"{one['id']}.json", json.dumps(one))
    alerts = [
        {
            "VulnerabilityID": records[number]["id"],
            "PkgName": names[number // 10],
            "InstalledVersion": "1.0.0",
            "PkgIdentifier": {"PURL": f"pkg:npm/{names[number // 10]}@1.0.0"},
        }
        for number in range(findings)
    ]
    report = {"SchemaVersion": 2, "Results": [{"Target": "package-lock.json", "Type": "npm", "Vulnerabilities": alerts}]}
    (folder / "trivy.json").write_text(json.dumps(report))
    return folder / "app", folder / "npm.zip", folder / "trivy.json"
