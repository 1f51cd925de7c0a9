"""The package as users install it, outside the checkout."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from support import FIXTURES

import gitless_rewind

CHECKOUT = FIXTURES.parent


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.mark.full
@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_does_the_main_job(project, route):
    source, tmp = project.tmp / "source", project.tmp
    shutil.copytree(
        CHECKOUT,
        source,
        ignore=shutil.ignore_patterns("node_modules", ".git", ".venv", ".*_cache", "__pycache__"),
    )
    if route == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp / "dist", source)
        package = next((tmp / "dist").glob("*.whl"))
    else:
        for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "all"]):
            project.git(*command, cwd=source)
        package = f"git+{source.as_uri()}"
    run(sys.executable, "-m", "venv", source / ".venv")
    run(source / ".venv/bin/pip", "install", "--quiet", package)
    shutil.rmtree(source / "src")
    output = run("sh", source / "examples/demo.sh", env=project.env | {"PATH": os.defpath})
    assert "create  .env" in output and output.endswith("Every byte is back.\n")


def test_every_public_name_is_documented():
    manual = (CHECKOUT / "docs/api.md").read_text()
    documented = re.findall(r"`(\w+)", manual)
    methods = [name for name in vars(gitless_rewind.Workspace) if not name.startswith("_")]
    assert [name for name in (*gitless_rewind.__all__, *methods) if name not in documented] == []
