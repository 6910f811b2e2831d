"""Feeds damaged samples to the binary, and fails on a panic, a crash or a hang.

Usage: fuzz_files.py BIN SHARED SECONDS [FAMILY]...

The mutations are random, not guided by coverage. A debug build also notices overflows. The files of a
failing run are kept.
"""

import contextlib
import http.server
import io
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIN, DATA, SECONDS = Path(sys.argv[1]).resolve(), Path(sys.argv[2], "data"), float(sys.argv[3])
SHOP, ADVISORIES = ROOT / "tests/fixtures/shop", ROOT / "tests/fixtures/advisories"
HANG_SECONDS, MAX_SAMPLE_BYTES = 300, 100_000
FRAGMENTS = [text.encode() for text in [*"\n\r\t \"'`()[]{}<>/\\@:;,=#$-.*&!?%é😀\0\ufeff", "../", "${", "9" * 25, "-1"]]
FRAGMENTS += [b"\xff\xff\xff\xff", b"\x80", b"[" * 300, b"(" * 300]
# For each language: its file of tests, its extensions, and the ecosystem and purl type of its packages.
LANGUAGES = [
    ("javascript", "js ts tsx vue", "npm", "npm"),
    ("python", "py", "PyPI", "pypi"),
    ("go", "go", "Go", "golang"),
    ("rust", "rs", "crates.io", "cargo"),
    ("jvm", "java kt", "Maven", "maven"),
    ("shallow", "cs", "NuGet", "nuget"),
    ("shallow", "rb", "RubyGems", "gem"),
    ("shallow", "php", "Packagist", "composer"),
    ("shallow", "cpp", "ConanCenter", "conan"),
]
chance = random.Random(int(os.environ.get("SEED", 1)))


def damaged(sample):
    """Half of the JSON samples stay well-formed, so that the damage gets past the JSON parser."""
    if chance.random() < 0.5:
        with contextlib.suppress(ValueError):
            return json.dumps(damaged_value(json.loads(sample), 20 / max(len(sample) / 10, 60))).encode()
    return damaged_bytes(sample)


def damaged_bytes(sample):
    data = bytearray(sample)
    for _ in range(chance.randint(1, 6)):
        start, other = (chance.randint(0, len(data)) for _ in range(2))
        end = start + chance.choice((0, 1, 4, 30))
        data[start:end] = chance.choice((b"", chance.choice(FRAGMENTS), data[other : other + 30], chance.randbytes(1)))
    return bytes(data)


def damaged_value(value, rate):
    if chance.random() < rate / 20:
        return chance.choice((None, [], {}, "", -1, 1e300))
    if isinstance(value, dict):
        return {key: damaged_value(item, rate) for key, item in value.items()}
    if isinstance(value, list):
        return [damaged_value(item, rate) for item in value]
    if isinstance(value, str) and chance.random() < rate:
        return damaged_bytes(value.encode()).decode(errors="replace")
    return value


def samples(folder, *patterns):
    files = sorted(file for pattern in patterns for file in folder.glob(pattern) if file.is_file())
    found = [(file.name, file.read_bytes()) for file in files if file.stat().st_size <= MAX_SAMPLE_BYTES]
    assert found, f"no {patterns} in {folder}"
    return found


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def scatter(work, seeds, count):
    for number, (name, sample) in enumerate(chance.choices(seeds, k=count)):
        write(work / f"in/p{number}" / name, damaged(sample))
    return work / "in"


def one(work, seeds):
    return write(work / "file", damaged(chance.choice(seeds)[1]))


def packed(kind, members):
    buffer = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(buffer, "w", chance.choice((zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED))) as archive:
            for name, content in members:
                archive.writestr(name, content)
    else:
        with tarfile.open(fileobj=buffer, mode=f"w:{kind[4:]}") as archive:
            for name, content in members:
                member = tarfile.TarInfo(name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def search_for(work, ecosystem, kind):
    """Options that have all of the ecosystem's code in the tree searched."""
    name = {"Maven": "lib:lib", "Packagist": "lib/lib"}.get(ecosystem, "lib")
    affected = {"package": {"ecosystem": ecosystem, "name": name}, "versions": ["1.0.0"]}
    record = {"id": "CVE-2099-0001", "details": "In `load`.", "affected": [affected]}
    sbom = {"bomFormat": "CycloneDX", "components": [{"name": name, "purl": f"pkg:{kind}/{name.replace(':', '/')}@1.0.0"}]}
    osv, sbom = write(work / "osv.json", json.dumps(record).encode()), write(work / "bom.json", json.dumps(sbom).encode())
    return ["--advisories", osv, "--sbom", sbom, "--vuln", record["id"]]


# Each family gives a function that fills a folder, and returns the number of inputs and the arguments.


def manifests():
    seeds = [seed for seed in samples(DATA, "lockfiles/*/*/*") if seed[0] != "expected.json"]
    seeds += samples(ROOT / "tests/evaluation/small", "*/*.toml", "*/package.json", "**/pom.xml", "*/*.gradle.kts") * 3
    return lambda work: (40, ["deps", scatter(work, seeds, 40)])


def sboms():
    seeds = samples(DATA / "findings", "cyclonedx/*", "spdx/*")
    return lambda work: (1, ["deps", SHOP, "--sbom", one(work, seeds)])


def reports():
    seeds = samples(DATA / "findings", "trivy/*", "grype/*", "osv-scanner/*", "dependency-track/*")
    return lambda work: (1, ["scan", SHOP, "--advisories", ADVISORIES, "--findings", one(work, seeds)])


def advisories():
    """With their ranges, vectors and text, against the version that the shop installs."""
    seeds = [
        (name, re.sub(rb'"name":\s*"[^"]*"', b'"name": "stencil"', text)) for name, text in samples(DATA, "advisories/*")
    ]
    seeds = [seed for seed in seeds if b'"npm"' in seed[1]]
    return lambda work: (20, ["scan", SHOP, "--advisories", scatter(work, seeds, 20), "--format", "csaf"])


def archives():
    members = [(f"package/{name}", content) for name, content in samples(SHOP, "*")]
    members += [("a.dist-info/METADATA", b"Name: a\nVersion: 1\n"), ("META-INF/maven/a/b/pom.properties", b"version=1")]
    members.append(("inner.jar", packed("zip", members)))
    names = {"a.whl": "zip", "a.jar": "zip", "a.tar": "tar", "a.tgz": "tar.gz", "a.txz": "tar.xz", "a.tbz": "tar.bz2"}
    seeds = [(name, packed(kind, members)) for name, kind in names.items()]
    return lambda work: (12, ["deps", scatter(work, seeds, 12)])


def source():
    """The samples are the programs in the analyser's own tests."""

    def fill(work):
        tests, extensions, *package = chance.choice(LANGUAGES)
        text = (ROOT / f"shared/reach/tests/analysis/{tests}.rs").read_text()
        programs = [
            found.replace("\\n", "\n").replace('\\"', '"') for found in re.findall(r'"((?:[^"\\]|\\.)*)"', text, re.S)
        ]
        seeds = [(f"a.{end}", it.encode()) for it in programs if len(it) > 30 for end in extensions.split()]
        return 100, ["scan", scatter(work, seeds, 100), *search_for(work, *package)]

    return fill


def classes():
    """The samples come from the jars in JARS, by default Debian's."""
    seeds = []
    for _, content in samples(Path(os.environ.get("JARS", "/usr/share/java")), "*.jar"):
        with zipfile.ZipFile(io.BytesIO(content)) as jar:
            seeds += [(name, jar.read(name)) for name in jar.namelist() if name.endswith(".class")]

    def flipped(content):
        """Of the same length, so that most are still class files."""
        data = bytearray(content)
        for _ in range(chance.randint(1, 4)):
            data[chance.randrange(len(data) // 2, len(data))] = chance.randrange(256)
        return data

    def fill(work):
        members = {name: flipped(content) for name, content in chance.choices(seeds, k=40)}
        members["META-INF/maven/lib/lib/pom.properties"] = b"groupId=lib\nartifactId=lib\nversion=1.0.0\n"
        write(work / "in/lib/lib-1.0.0.jar", packed("zip", members.items()))
        uses = "".join(f"new {name.removesuffix('.class').replace('/', '.')}().load();" for name in members)
        write(work / "in/A.java", f"class A {{ public static void main(String[] a) {{ {uses} }} }}".encode())
        return 40, ["scan", work / "in", *search_for(work, "Maven", "maven")]

    return fill


def settings():
    """The YAML examples of the manual, as each kind of file that a user writes."""
    pages = "".join((ROOT / f"docs/{page}.md").read_text() for page in ("repositories", "scanning", "advisories"))
    repos, decisions, functions = ([("", it.encode())] for it in re.findall(r"```yaml\n(.*?)```", pages, re.S))

    def fill(work):
        shutil.move(one(work, repos), work / "repos.yaml")
        option, seeds = chance.choice((("--decisions", decisions), ("--functions", functions)))
        return 1, [*chance.choice((["doctor"], ["scan", SHOP, option, one(work, seeds)])), "--advisories", ADVISORIES]

    return fill


class Model(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(chance.choice((200, 200, 200, 400)))
        self.end_headers()
        self.wfile.write(damaged(chance.choice(self.server.seeds)[1]))

    def log_message(self, *_):
        pass


def replies():
    server = http.server.HTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()

    def fill(_work):
        backend = chance.choice(("ollama", "litellm"))
        server.seeds = samples(DATA / "llm-replies", f"{backend}/*")
        model = {"LLM_BACKEND": backend, f"{backend.upper()}_HOST": f"http://127.0.0.1:{server.server_port}"}
        return 1, ["scan", SHOP, "--advisories", ADVISORIES], model | {"AGENTYZER_LLM_RETRIES": "0"}

    return fill


def fuzz(family):
    fill, inputs, runs, refused, end = family(), 0, 0, 0, time.monotonic() + SECONDS
    while time.monotonic() < end:
        work = Path(tempfile.mkdtemp(prefix="fuzz-"))
        count, arguments, *more = fill(work)
        env = {"AGENTYZER_DATA_DIR": work / "data", "AGENTYZER_CONFIG_DIR": work, "PATH": work, "LLM_BACKEND": "none"}
        env["AGENTYZER_FIX_MIRRORS"] = work / "no-mirrors"
        command = [BIN, *arguments, "--offline"]
        done = subprocess.run(command, env=env | dict(*more), capture_output=True, timeout=HANG_SECONDS)
        # The class file library panics on some damage, which the analyser catches and reports as a gap.
        if done.returncode not in (0, 2) or re.search(rb"panicked at (?!\S*/cafebabe-)", done.stderr):
            sys.exit(f"{' '.join(map(str, command))}\nended with {done.returncode}: {done.stderr.decode()[-2000:]}")
        inputs, runs, refused = inputs + count, runs + 1, refused + (done.returncode == 2)
        shutil.rmtree(work)
    print(f"{family.__name__:12}{inputs:7} inputs in {runs} runs, of which {refused} were refused", flush=True)
    assert refused < runs


FAMILIES = {it.__name__: it for it in (manifests, sboms, reports, advisories, archives, source, classes, settings, replies)}
for chosen in sys.argv[4:] or FAMILIES:
    fuzz(FAMILIES[chosen])
