"""Installs real hosts into a scratch folder, once. A copy on PATH is never used."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support import need, refuse_in_quick_tier

USER = os.getuid() if hasattr(os, "getuid") else 0
FOLDER = Path(os.environ.get("HOSTS_FOLDER") or Path(tempfile.gettempdir(), f"rewind-test-hosts-{USER}"))
# Each with its package, and its program inside the installation.
PACKAGES = {
    "dsh": ("deepseek-harness-sdk==0.2.1rc2", "bin/dsh"),
    "claude-sdk": ("claude-agent-sdk==0.2.205", f"lib/python3.{sys.version_info.minor}/site-packages"),
    "pnpm": ("pnpm@10", "node_modules/.bin/pnpm"),
    "claude-code": (
        "@anthropic-ai/claude-code@2.1.358",
        "node_modules/@anthropic-ai/claude-code-linux-x64/claude",
    ),
    "codex": ("@openai/codex@0.177.3", "node_modules/.bin/codex"),
    "copilot-cli": ("@github/copilot@1.0.102", "node_modules/@github/copilot-linux-x64/copilot"),
    "qwen-code": ("@qwen-code/qwen-code@0.24.4", "node_modules/.bin/qwen"),
    "node": ("nodejs=22.22.3", "bin/node"),  # from conda-forge, for Qwen Code: Debian's is too old
    "gemini-cli": ("@google/gemini-cli@0.72.0", "node_modules/.bin/gemini"),
    "opencode-1": ("opencode-ai@1.19.5", "node_modules/opencode-linux-x64/bin/opencode"),
    "opencode-2": ("@opencode/cli@2.2.5", "node_modules/@opencode/cli-linux-x64/bin/opencode"),
}


def installed(name):
    refuse_in_quick_tier(name)
    if (sys.platform, os.uname().machine) != ("linux", "x86_64"):
        pytest.skip("the hosts are tested on Linux x64")
    (package, program), folder = PACKAGES[name], FOLDER / name
    FOLDER.mkdir(mode=0o700, exist_ok=True)
    with (FOLDER / f"{name}.lock").open("a+") as lock:
        import fcntl  # not on Windows, where only the quick tier runs

        fcntl.flock(lock, fcntl.LOCK_EX)
        lock.seek(0)
        if lock.read() != package:
            if "==" in package:
                subprocess.run([sys.executable, "-m", "venv", folder], check=True)
                subprocess.run([folder / "bin/pip", "install", "--quiet", package], check=True)
            elif "=" in package:
                flags = ["--quiet", "--yes", "--prefix", folder, "--channel", "conda-forge"]
                subprocess.run([need("micromamba"), "create", *flags, package], check=True)
            else:
                flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefix", folder]
                subprocess.run([need("npm"), "install", *flags, package], check=True)
            lock.truncate(0)
            lock.write(package)
    return folder / program
