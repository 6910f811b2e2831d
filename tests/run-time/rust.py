#!/usr/bin/env python3
"""Holds the analysis of Rust crates to what really runs.

Each program in rust/ is run with coverage, and then scanned against an advisory for each of a sample
of its dependencies' functions. None that ran may be cleared.
"""

import functools
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from oracle import Function, Traced, lines_of, main, run, run_quietly

HEADER = re.compile(r"(?:pub(?:\(.*?\))? )?(?:unsafe )?(impl|trait)\b")
# The name of a type, after any reference and path.
TYPE = re.compile(r"(?:[&*(\[]|'\w+ |mut |const |dyn |\$?\w*::)*(\$?\w*)")


@functools.cache
def compiler(field: str) -> str:
    return dict(line.split(": ") for line in run("rustc", "-vV").splitlines()[1:])[field]


def llvm_tool(name: str) -> str:
    """A profile can only be read by the LLVM release that rustc uses."""
    major = compiler("LLVM version").split(".")[0]
    bundled = Path(run("rustc", "--print=target-libdir").strip()).parent / "bin" / name
    for tool in filter(None, map(shutil.which, [str(bundled), f"{name}-{major}", name])):
        if f"LLVM version {major}." in subprocess.run([tool, "--version"], capture_output=True, text=True).stdout:
            return tool
    sys.exit(f"{name} of LLVM {major} is not on PATH. Debian has it in llvm-{major}.")


def crates_by_folder(project: Path) -> dict[Path, str]:
    command = ["cargo", "metadata", "--locked", "--format-version=1", f"--filter-platform={compiler('host')}"]
    packages = json.loads(run(*command, cwd=project))["packages"]
    return {Path(each["manifest_path"]).parent: each["name"] for each in packages if each["source"]}


def without_generics(text: str) -> str:
    text, count = text.replace("->", ""), 1
    while count:
        text, count = re.subn(r"(?:::)?(?<!^)<[^<>]*>", "", text)
    return text


def type_name(text: str) -> str:
    found = TYPE.match(text.strip())
    return found[1] if found else ""


def declared_owner(lines: list[str], number: int) -> str | None:
    """The type or trait whose block holds the function on that line, found by indentation."""
    depth = len(lines[number]) - len(lines[number].lstrip())
    for at in reversed(range(number)):
        text = lines[at].lstrip()
        if len(lines[at]) - len(text) >= depth or not re.match(r"(?!where\b|for\b)\w", text):
            continue
        if not (found := HEADER.match(text)):
            return None
        header = " ".join(" ".join(lines[at:number]).split())[found.end() :]
        header = without_generics(" " + header).split("{")[0].split(" where ")[0]
        return type_name(header.split(" for ")[-1])
    return None


def function_of(demangled: str, file: Path, line: int, folder: Path, crates: dict[Path, str]) -> Function:
    """Spelled as in RustSec: `crate::module::function` or `crate::module::Type::method`."""
    path, _, name = without_generics(demangled).rpartition("::")
    # A demangled name has the type of one instance, also for a trait's own method or a blanket impl.
    owner = declared_owner(lines_of(file), line - 1)
    if path.startswith("<") and path.endswith(">") and (owner is None or owner.startswith("$")):
        # A macro wrote the method. It belongs to its type's crate, which may not be the macro's.
        instance, _, trait = re.sub(r"^(&|mut )*", "", path[1:-1]).partition(" as ")
        for package in crates.values():
            if instance.startswith(f"{package.replace('-', '_')}::"):
                return Function(package, f"{instance}::{name}")
        owner = type_name(trait if instance.startswith(("(", "[")) else instance)
    modules = [part for part in file.relative_to(folder).with_suffix("").parts if part not in ("src", "lib", "mod")]
    return Function(crates[folder], "::".join(filter(None, [crates[folder].replace("-", "_"), *modules, owner, name])))


def trace(project: Path, build: Path) -> Iterator[Traced]:
    profdata, cov, cxxfilt = map(llvm_tool, ["llvm-profdata", "llvm-cov", "llvm-cxxfilt"])
    # With --target, procedural macros and build scripts get no coverage, so they are never sampled.
    options = ["--locked", "--quiet", f"--target={compiler('host')}", f"--target-dir={build}"]
    env = {**os.environ, "RUSTFLAGS": "-C instrument-coverage", "CARGO_PROFILE_DEV_DEBUG": "false"}
    run("cargo", "build", *options, cwd=project, env=env)
    program = build / compiler("host") / "debug" / project.name
    raw, merged = program.with_suffix(".profraw"), program.with_suffix(".profdata")
    run_quietly(program, {"LLVM_PROFILE_FILE": str(raw)})
    run(profdata, "merge", raw, "-o", merged)
    records = json.loads(run(cov, "export", f"--instr-profile={merged}", program))["data"][0]["functions"]
    names = run(cxxfilt, input="\n".join(each["name"].split(":")[-1] for each in records)).splitlines()
    crates = crates_by_folder(project)
    for record, name in zip(records, names, strict=True):
        file, line = Path(os.path.normpath(record["filenames"][0])), record["regions"][0][0]
        folder = next((each for each in file.parents if each in crates), None)
        # An advisory cannot name a closure.
        if folder and not without_generics(name).endswith("}"):
            function = function_of(name, file, line, folder, crates)
            yield Traced(function, f"{file.relative_to(folder.parent)}:{line}", record["count"] > 0)


if __name__ == "__main__":
    main(__doc__, Path(__file__).parent / "rust", "crates.io", trace)
