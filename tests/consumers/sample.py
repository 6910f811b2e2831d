"""Writes a project, its advisories and scanners' databases of the same flaws into a folder.

The package names are those whose purls are easiest to get wrong.
"""

import json
import shutil
import sqlite3
import struct
import subprocess
import sys
from pathlib import Path

# id, ecosystem, package, the flawed function
FLAWS = [
    ("CVE-2099-1001", "npm", "stencil", "expandSlots"),
    ("CVE-2099-1002", "npm", "stencil", "loadPartial"),
    ("CVE-2099-1004", "npm", "@acme/unused", "any"),
    ("CVE-2099-1005", "npm", "sourceless", "any"),
    ("CVE-2099-1006", "Go", "example.com/Acme/Unused", "Any"),
    ("CVE-2099-1007", "PyPI", "un-used", "any"),
]
FIXED = "9.0.0"
PAGE = 4096


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def project(app):
    shutil.copytree(Path(__file__).parent.parent / "fixtures/shop", app)
    manifest, lock = (json.loads((app / f).read_text()) for f in ["package.json", "package-lock.json"])
    for name in ["@acme/unused", "sourceless"]:
        manifest["dependencies"][name] = lock["packages"][""]["dependencies"][name] = "1.0.0"
        lock["packages"][f"node_modules/{name}"] = {"version": "1.0.0"}
    write(app / "package.json", manifest)
    write(app / "package-lock.json", lock)
    write(app / "index.js", (app / "index.js").read_text() + 'require("sourceless").run();\n')

    module = "example.com/Acme/Unused v2.0.0+incompatible"
    write(app / "go/go.mod", f"module example.com/app\n\ngo 1.22\n\nrequire {module}\n")
    write(app / "go/main.go", "package main\n\nfunc main() {}\n")

    write(app / "py/pyproject.toml", '[project]\nname = "app"\nversion = "1"\ndependencies = ["Un_Used"]\n')
    write(app / "py/app.py", "print(1)\n")
    write(
        app / "py/uv.lock",
        'version = 1\n[[package]]\nname = "app"\nversion = "1"\nsource = { virtual = "." }\n'
        'dependencies = [{ name = "un-used" }]\n[[package]]\nname = "un-used"\nversion = "1.0"\n'
        'source = { registry = "https://pypi.registry.example/simple" }\n',
    )


def advisories(folder):
    for id, ecosystem, name, function in FLAWS:
        ranges = [{"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": FIXED}]}]
        affected = {"package": {"ecosystem": ecosystem, "name": name}, "ranges": ranges}
        if name == "stencil":
            # Offline there is no fixed release to compare, and prose alone clears no function.
            affected["ecosystem_specific"] = {"symbols": [function]}
        record = {
            "id": f"GHSA-2222-3333-{id[-4:]}",
            "aliases": [id],
            "summary": f"A flaw in {name}",
            "details": f"The flaw is in the function `{function}`.",
            "severity": [{"type": "CVSS_V3", "score": "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:L/I:N/A:H"}],
            "affected": [affected],
        }
        write(folder / f"{id}.json", record)


def bolt(buckets):
    """A bbolt file with one leaf page for each bucket. A dict is a bucket, and a string a value."""
    pages = [b"", b"", struct.pack("<QHHI", 2, 0x10, 0, 0)]

    def leaf(bucket):
        heads = data = b""
        for place, (key, value) in enumerate(sorted(bucket.items())):
            nested = isinstance(value, dict)
            value = struct.pack("<QQ", leaf(value), 0) if nested else value.encode()
            heads += struct.pack("<IIII", nested, 16 * (len(bucket) - place) + len(data), len(key), len(value))
            data += key.encode() + value
        pages.append(struct.pack("<QHHI", len(pages), 0x02, len(bucket), 0) + heads + data)
        return len(pages) - 1

    root = leaf(buckets)
    for number in [0, 1]:
        meta = struct.pack("<IIIIQQQQQ", 0xED0CDAED, 2, PAGE, 0, root, 0, 2, len(pages), number)
        fnv = 0xCBF29CE484222325
        for byte in meta:
            fnv = (fnv ^ byte) * 0x100000001B3 % 2**64
        pages[number] = struct.pack("<QHHI", number, 0x04, 0, 0) + meta + struct.pack("<Q", fnv)
    return b"".join(page.ljust(PAGE, b"\0") for page in pages)


def trivy_database(folder):
    buckets = {"vulnerability": {}, "data-source": {}}
    for id, ecosystem, name, _ in FLAWS:
        source = {"npm": "npm", "Go": "go", "PyPI": "pip"}[ecosystem] + "::sample"
        advisory = json.dumps({"VulnerableVersions": [f"<{FIXED}"], "PatchedVersions": [FIXED]})
        for spelling in {name, name.lower()}:
            buckets.setdefault(source, {}).setdefault(spelling, {})[id] = advisory
        buckets["vulnerability"][id] = json.dumps({"Severity": "HIGH"})
    write(folder / "metadata.json", {"Version": 2, "NextUpdate": "2099-01-01T00:00:00Z"})
    (folder / "trivy.db").write_bytes(bolt(buckets))


def grype_database(work):
    """Grype creates its tables as it imports a file, and the flaws are added to those."""
    with sqlite3.connect(work / "vulnerability.db") as seed:
        columns = "build_timestamp datetime, model integer, revision integer, addition integer"
        seed.execute(f"CREATE TABLE db_metadata ({columns})")
        seed.execute("INSERT INTO db_metadata VALUES ('2026-01-01 00:00:00+00:00', 6, 1, 4)")
    subprocess.run(["grype", "db", "import", "--quiet", work / "vulnerability.db"], check=True)
    with sqlite3.connect(work / "grype/6/vulnerability.db") as database:

        def add(table, **row):
            statement = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
            return database.execute(statement, list(row.values())).lastrowid

        add("providers", id="github", date_captured="2026-01-01 00:00:00+00:00")
        packages = {}
        for id, ecosystem, name, _ in FLAWS:
            ghsa = f"GHSA-2222-3333-{id[-4:]}"
            kind, order = {"npm": ("npm", "npm"), "Go": ("go-module", "go"), "PyPI": ("python", "python")}[ecosystem]
            packages[name] = packages.get(name) or add("packages", ecosystem=kind, name=name)
            about = add("blobs", value=json.dumps({"id": ghsa}))
            flaw = add("vulnerability_handles", name=ghsa, status="active", provider_id="github", blob_id=about)
            ranges = add("blobs", value=json.dumps({"ranges": [{"version": {"type": order, "constraint": f"<{FIXED}"}}]}))
            add("affected_package_handles", vulnerability_id=flaw, package_id=packages[name], blob_id=ranges)


work = Path(sys.argv[1])
project(work / "app")
advisories(work / "osv")
trivy_database(work / "trivy/db")
if "--grype" in sys.argv:
    grype_database(work)
