"""Ordinary work succeeds in the sandbox, and asks for nothing."""

import io
import json
import os
import pwd
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

from tests.scripted import call
from tests.support import DONE, FIX, Person, bash, need


def succeeds_unasked(pit, sandbox, *steps, check):
    person = Person(False)
    outcome = pit.work(*steps, DONE, checks=[check], approver=person, sandbox=sandbox)
    assert (outcome.cause, person.asked) == ("checks_passed", []), pit.results()
    assert not any("[exit" in result for result in pit.results()), pit.results()
    return outcome


def make_venv(pit):
    """It borrows pip and pytest from the one that runs the tests."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", pit.root / ".venv"], check=True)
    next(pit.root.glob(".venv/lib/*/site-packages")).joinpath("lent.pth").write_text(sysconfig.get_path("purelib"))


def test_pytest_in_a_venv(pit, sandbox):
    make_venv(pit)
    pit.write("test_calc.py", "from calc import add\n\ndef test_add(tmp_path):\n    assert add(2, 3) == 5\n")
    pool = bash("python -c 'import multiprocessing as m; print(m.Pool(2).map(abs, [-1]))'")
    check = ".venv/bin/python -m pytest -q --basetemp $TMPDIR/inner"  # the usual one holds this project
    assert succeeds_unasked(pit, sandbox, FIX, pool, check=check).changed == ["calc.py"]


def test_npm_with_its_cache(pit, sandbox):
    need(program="npm")
    pit.write("vendor/five/package.json", json.dumps({"name": "five", "version": "1.0.0"}))
    pit.write("vendor/five/index.js", "module.exports = 5\n")
    pit.write("package.json", json.dumps({"scripts": {"test": "node -e 'process.exit(require(`five`) - 5)'"}}))
    install = bash("npm pack ./vendor/five && npm install --offline ./five-1.0.0.tgz")
    succeeds_unasked(pit, sandbox, install, check="npm test")
    assert list(pit.home.glob("caches/*/npm/_cacache"))


def test_cargo_with_its_cache(pit, sandbox, monkeypatch):
    need(program="cargo")
    if (rustup := Path(pwd.getpwuid(os.getuid()).pw_dir, ".rustup")).is_dir():  # the scratch home has no toolchain
        monkeypatch.setenv("RUSTUP_HOME", str(rustup))
    pit.write("Cargo.toml", '[package]\nname = "sums"\nversion = "0.1.0"\nedition = "2021"\n')
    pit.write(".gitignore", "target\n")
    pit.write("src/main.rs", "fn main() { assert_eq!(2 - 3, 5) }\n")
    fix = call("edit", path="src/main.rs", old="2 - 3", new="2 + 3")
    succeeds_unasked(pit, sandbox, bash("cargo build"), fix, bash("rm -rf target"), check="cargo run")
    assert list(pit.home.glob("caches/*/cargo/.package-cache"))


@pytest.mark.parametrize("approved_by", ["person", "flag"])
def test_pip_install_is_one_approval_away(pit, site, sandbox, monkeypatch, approved_by):
    need(module="pip")
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("five.py", "FIVE = 5\n")
        archive.writestr("five-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: five\nVersion: 1\n")
        archive.writestr("five-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr("five-1.dist-info/RECORD", "")
    site.pages = {
        "/five/": b'<a href="/five-1-py3-none-any.whl">five</a>',
        "/five-1-py3-none-any.whl": wheel.getvalue(),
    }
    monkeypatch.setenv("PIP_INDEX_URL", site.url)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    make_venv(pit)
    person = Person(True)
    install = bash(".venv/bin/python -m pip install -q --disable-pip-version-check --retries 0 five")
    grant = {"approver": person} if approved_by == "person" else {"allow_hosts": ["registries"]}
    outcome = pit.work(install, install, DONE, checks=[".venv/bin/python -c 'import five'"], sandbox=sandbox, **grant)
    assert outcome.verified
    assert person.asked == [f"Connect to the package registries ({site.host})"] * (approved_by == "person")


def test_chains_and_changes_that_undo_covers_need_no_approval(pit, sandbox):
    pit.write("src/old.py", "x = 1\n")
    pit.write(".gitignore", "build\n*.log\n")
    pit.write("build/out", "")
    pit.write("debug.log", "")
    commands = [
        "echo '# note' >> calc.py; cd src && git diff --stat .. | grep py | head",
        "git checkout -- calc.py; git status --short; git log --oneline",
        "sed -i s/-/+/ calc.py && mv src/old.py src/new.py && rm -rf src build debug.log",
        "d=$(mktemp -d); for f in *.py; do cp $f $d; done; rm -rf $d",
        "cat > notes.md <<'EOF'\nnever run git reset --hard\nEOF",
        "find . -name '*.pyc' -delete; git clean -n",
    ]
    succeeds_unasked(pit, sandbox, *map(bash, commands), check="grep -q + calc.py")
