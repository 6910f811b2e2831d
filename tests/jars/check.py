#!/usr/bin/env python3
"""Holds the analysis of real jars to what the JVM really runs. Usage: check.py BIN [SAMPLE]

Each program beside this file is run, and the JVM lists the methods that it touched. Then the program
is scanned, with Debian's jars and POMs served from a loopback registry, against an advisory for each
of SAMPLE (default 60) methods that ran and as many that did not. None that ran may be cleared.
"""

import functools
import http.server
import json
import os
import re
import shutil
import sys
import tempfile
import threading
import zipfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "run-time"))
from oracle import Function, print_row, run, sample_of, verdicts  # noqa: E402

REPOSITORY = Path("/usr/share/maven-repo")
YAML, TEXT, LANG = "org.yaml:snakeyaml", "org.apache.commons:commons-text", "org.apache.commons:commons-lang3"
COMPRESS = "org.apache.commons:commons-compress"
# Each program's dependencies, and the verdicts that particular methods must get.
PROGRAMS = {
    "yaml": ([YAML], {(YAML, "Composer.composeNode"): "Affected", (YAML, "Emitter.emit"): "Not Affected"}),
    "text": (
        [TEXT],
        {
            (TEXT, "StringSubstitutor.substitute"): "Affected",
            (LANG, "StringUtils.isEmpty"): "Affected",
            (LANG, "RandomStringUtils.random"): "Not Affected",
        },
    ),
    "json": (
        ["com.fasterxml.jackson.core:jackson-databind"],
        {("com.fasterxml.jackson.core:jackson-core", "JsonFactory.createParser"): "Affected"},
    ),
    "log": (
        ["org.apache.logging.log4j:log4j-core"],
        {("org.apache.logging.log4j:log4j-core", "JndiLookup.lookup"): "Probably Affected"},
    ),
    "archive": (
        [COMPRESS],
        {(COMPRESS, "TarUtils.parseOctal"): "Affected", (COMPRESS, "SevenZFile.readHeader"): "Not Affected"},
    ),
    "configuration": (["org.apache.commons:commons-configuration2", YAML], {(YAML, "Composer.composeNode"): "Affected"}),
}


class Registry(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def folder_of(package):
    group, artifact = package.split(":")
    return REPOSITORY / group.replace(".", "/") / artifact


def write_project(name, packages, project):
    (project / "src/main/java").mkdir(parents=True)
    shutil.copy(Path(__file__).parent / name / "Main.java", project / "src/main/java")
    coordinates = "<groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>".format
    dependencies = ""
    for package in packages:
        version = next(v.name for v in folder_of(package).iterdir() if re.fullmatch(r"[\d.]+", v.name))
        dependencies += f"<dependency>{coordinates(*package.split(':'), version)}</dependency>"
    (project / "pom.xml").write_text(
        f"<project>{coordinates('app', name, 1)}<dependencies>{dependencies}</dependencies></project>"
    )


def classes_in(jar):
    names = zipfile.ZipFile(jar).namelist()
    return [name.removesuffix(".class") for name in names if re.fullmatch(r"[\w/]+\.class", name)]


def methods(project, jars, scratch):
    """The named methods of top-level classes that ran, and those that did not, each with its package."""
    path = os.pathsep.join([str(scratch), *map(str, jars.values())])
    run("javac", "-cp", path, "-d", scratch, project / "src/main/java/Main.java")
    flags = ["-Xint", "-XX:+UnlockDiagnosticVMOptions", "-XX:+LogTouchedMethods", "-XX:+PrintTouchedMethodsAtExit"]
    touched = set(re.findall(r"^([\w/]+\.\w+):\(", run("java", *flags, "-cp", path, "Main"), re.M))
    ran, rest = [], []
    for package, jar in jars.items():
        for line in run("javap", "-p", "-cp", jar, *classes_in(jar)).splitlines():
            if found := re.match(r"\S.*?(?:class|interface) ([\w.]+)", line) or re.match(
                r"(?:class|interface) ([\w.]+)", line
            ):
                owner = found[1]
            elif (found := re.search(r" (\w+)\(", line)) and " abstract " not in line:
                has_run = f"{owner.replace('.', '/')}.{found[1]}" in touched
                (ran if has_run else rest).append(Function(package, f"{owner}.{found[1]}"))
    return ran, rest


def check(binary, name, sample, scratch, env):
    packages, expected = PROGRAMS[name]
    project = scratch / "project"
    write_project(name, packages, project)
    installed = json.loads(run(binary, "deps", project, "--format=json", env=env))["packages"]
    jars = {each["name"]: next((folder_of(each["name"]) / each["version"]).glob("*.jar")) for each in installed}
    ran, rest = (sample_of(all, sample) for all in methods(project, jars, scratch))
    found = verdicts(binary, project, "Maven", [*ran, *rest, *expected], scratch / "advisories", env)
    print_row(name, ran, rest, found)
    faults = [] if ran else ["no method ran"]
    faults += [f"{each[1]} ran, and is {found[each]}" for each in ran if "Affected" != found[each] != "Probably Affected"]
    faults += [f"{each[1]} is {found[each]}, not {verdict}" for each, verdict in expected.items() if found[each] != verdict]
    return [f"{name}: {fault}" for fault in faults]


def main(binary, sample="60"):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Registry, directory=REPOSITORY))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    faults = []
    for name in PROGRAMS:
        with tempfile.TemporaryDirectory() as scratch:
            registry = f"http://127.0.0.1:{server.server_port}"
            env = {"HOME": scratch, "AGENTYZER_DATA_DIR": f"{scratch}/data", "AGENTYZER_REGISTRY_MAVEN": registry}
            env["AGENTYZER_FIX_MIRRORS"] = f"{scratch}/no-mirrors"
            faults += check(binary, name, int(sample), Path(scratch), env)
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main(*sys.argv[1:])
