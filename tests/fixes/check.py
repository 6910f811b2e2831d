"""Applies `agentyzer fix` to copies of real projects, and installs and builds the result.

Unlike Agentyzer, this runs the projects' code. It fails if the plan does not install, if a new scan
does not confirm it, or if an import or build error appears in a file that the plan did not name.

Usage: check.py BIN FOLDER... [--python PYTHON] [-- OPTIONS OF AGENTYZER]
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

IMPORT_ALL = """
import importlib, os, pathlib, sys, traceback
sys.path.insert(0, os.getcwd())
manage = pathlib.Path("manage.py")
if manage.exists() and "DJANGO_SETTINGS_MODULE" in manage.read_text():
    import re, django
    os.environ["DJANGO_SETTINGS_MODULE"] = re.search(r"MODULE., *.([\\w.]+)", manage.read_text())[1]
    django.setup()
for package in sorted(pathlib.Path().glob("*/__init__.py")):
    for file in sorted(package.parent.rglob("*.py")):
        if not {"tests", "migrations"} & set(file.parts):
            try:
                importlib.import_module(".".join(file.with_suffix("").parts).removesuffix(".__init__"))
            except BaseException as error:
                frames = [it for it in traceback.extract_tb(error.__traceback__) if "importlib" not in it.filename]
                print(f"ERROR {os.path.relpath(frames[-1].filename)}:{frames[-1].lineno}")
"""
REQUIRE_ALL = """
process.exit = () => {};
for (const file of require("fs").readdirSync("src", {recursive: true}).filter(it => /(?<!bin)\\.js$/.test(it))) {
  try { require("./src/" + file) } catch { console.log(`ERROR src/${file}:1`) }
}
"""


def steps(folder, python):
    """The command that installs, the one that builds, and the pattern of an error's file."""
    if (folder / "pom.xml").exists():
        goal = ["mvn", "-B", "-q"]
        return [*goal, "dependency:resolve"], [*goal, "compiler:compile"], rf"\[ERROR\] {folder}/(\S+):\["
    if (folder / "go.mod").exists():
        return ["go", "list", "-deps", "./..."], ["go", "build", "./..."], r"(?m)^(\S+\.go):\d+"
    if (folder / "Cargo.toml").exists():
        check = ["cargo", "check", "--locked", "--message-format=short"]
        return ["cargo", "fetch", "--locked"], check, r"(?m)^(\S+\.rs):\d+:\d+: error"
    if (folder / "requirements.txt").exists():
        env = folder.parent / "env"
        subprocess.run([python, "-m", "venv", env], check=True)
        install = [env / "bin/pip", "install", "--quiet", "--prefer-binary", "-r", "requirements.txt"]
        return install, [env / "bin/python", "-c", IMPORT_ALL], r"ERROR (\S+):"
    install = ["npm", "ci", "--ignore-scripts", "--no-audit", "--legacy-peer-deps"]
    return install, ["node", "-e", REQUIRE_ALL], r"ERROR (\S+):"


def build(folder, python):
    """Whether it installs, and the files with errors."""
    install, check, pattern = steps(folder, python)
    env = {**os.environ, "CARGO_TARGET_DIR": str(folder.parent / "target")}
    installed = subprocess.run(install, cwd=folder, env=env, capture_output=True, text=True, check=False)
    if installed.returncode:
        print((installed.stdout + installed.stderr)[-1500:], file=sys.stderr)
        return False, set()
    built = subprocess.run(check, cwd=folder, env=env, capture_output=True, text=True, check=False)
    errors = set(re.findall(pattern, built.stdout + built.stderr))
    if built.returncode and not errors:
        print((built.stdout + built.stderr)[-1500:], file=sys.stderr)
        errors.add("(no file)")
    return True, errors


def check(binary, source, python, options):
    with tempfile.TemporaryDirectory() as scratch:
        before, after = (shutil.copytree(source, Path(scratch, it, source.name), symlinks=True) for it in "ab")
        command = [binary, "fix", after, "--apply", "--format", "json", *options]
        fixed = subprocess.run(command, stdout=subprocess.PIPE, check=False)
        plan = json.loads(fixed.stdout)
        named = {use["file"] for upgrade in plan["upgrades"] for use in upgrade["breaks"]}
        installs, errors = build(after, python)
        # The project may not build on this machine even without the upgrades.
        earlier = errors & build(before, python)[1] if errors else set()
        errors -= earlier
    unnamed = {error for error in errors if not any(error.endswith(file) for file in named)}
    promised = {json.dumps(alert) for upgrade in plan["upgrades"] for alert in upgrade["fixes"]}
    applied = plan["applied"] or {"removed": []}
    print(
        f"{source.name}: {len(promised) + len(plan['remaining'])} alerts, {len(plan['upgrades'])} upgrades, "
        f"{len(promised)} promised, {len(applied['removed'])} gone, installs: {installs}, "
        f"files named: {len(named)}, with new errors: {len(errors)}, of those not named: {sorted(unnamed)}, "
        f"with errors before too: {sorted(earlier)}",
        flush=True,
    )
    return fixed.returncode == 0 and installs and not unnamed


def main():
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--python", default=sys.executable)
    args = parser.parse_args(sys.argv[1:split])
    results = [check(args.binary, folder.resolve(), args.python, sys.argv[split + 1 :]) for folder in args.folders]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
