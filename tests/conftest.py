"""The `project` fixture, and the two tiers of tests.

`pytest` runs the quick tier, which needs only Python and git. `--full` runs everything, and `--full-only`
what the quick tier leaves out. A test is in the full tier if it has `@pytest.mark.full` or is named below.
"""

import re
from pathlib import Path

import abilities
import pytest
import support

# The quick tier does not even import these, so they may import what only the `full-tests` extra installs.
FULL_FILES = [
    # Real hosts, a browser, a mounted volume
    "test_cli_agents.py",
    "test_copilot_and_qwen.py",
    "test_dsh.py",
    "test_dsh_rewinds.py",
    "test_full_disk.py",
    "test_web_dialog.py",
    "test_web_diffs.py",
    "test_web_page.py",
    # Sweeps, and large inputs
    "test_faults.py",
    "test_fsck.py",
    "test_large_files.py",
    "test_line_diffs.py",
    "test_lost_refs.py",
    "test_power_cuts.py",
    # Slow, because each test starts many processes of git's or ours
    "test_also_git.py",
    "test_commit.py",
    "test_concurrency.py",
    "test_daemon.py",
    "test_file_history.py",
    "test_git_settings.py",
    "test_hooks.py",
    "test_install.py",
    "test_investigate.py",
    "test_names.py",
    "test_places.py",
    "test_repository.py",
    "test_reserve_upkeep.py",
    "test_transfer.py",
    "test_watcher.py",
    "test_web_api.py",
]
FULL_TESTS = {
    "test_cli.py": [  # tmux
        "test_a_terminal_is_asked_which_session_and_whether_to_go_ahead",
        "test_a_terminal_gets_a_coloured_diff_through_the_pager",
    ],
    "test_coverage.py": [  # many files
        "test_many_files_and_large_ones_go_through_all_cores",
        "test_edits_in_the_same_clock_tick_are_never_missed",
    ],
    "test_gc_room.py": [
        "test_on_a_small_volume",  # mounts a volume
        "test_snapshots_between_any_two_objects_may_reuse_what_is_going_and_join_packs",  # a sweep
    ],
}
# A test with a `seed` parameter runs in the quick tier only with seeds below this.
QUICK_SEEDS = 1


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run both tiers of tests")
    parser.addoption("--full-only", action="store_true", help="run the tests that the quick tier leaves out")


def pytest_configure():
    if missing := missing_names():
        raise pytest.UsageError(f"tests/conftest.py names what no longer exists: {', '.join(missing)}")


def missing_names():
    """Reads the source, so that it also works when only some files are collected."""
    folder = Path(__file__).parent
    missing = [file for file in FULL_FILES if not (folder / file).exists()]
    for file, names in FULL_TESTS.items():
        source = (folder / file).read_text() if (folder / file).exists() else ""
        defined = re.findall(r"^def (\w+)", source, re.MULTILINE)
        missing += [f"{file}::{name}" for name in names if name not in defined]
    return missing


def runs_full_tier(config):
    return config.getoption("--full") or config.getoption("--full-only")


def pytest_report_header(config):
    return None if runs_full_tier(config) else "tier: quick (--full runs everything)"


def pytest_ignore_collect(collection_path, config):
    if collection_path.name in FULL_FILES and not runs_full_tier(config):
        return True
    return None  # False would overrule pytest's own reasons to ignore it


def is_full(item):
    if item.get_closest_marker("full") or item.path.name in FULL_FILES:
        return True
    if item.originalname in FULL_TESTS.get(item.path.name, []):
        return True
    seed = item.callspec.params.get("seed") if hasattr(item, "callspec") else None
    return isinstance(seed, int) and seed >= QUICK_SEEDS


def pytest_collection_modifyitems(config, items):
    if config.getoption("--full"):
        return
    wants_full = config.getoption("--full-only")
    config.hook.pytest_deselected(items=[item for item in items if is_full(item) != wants_full])
    items[:] = [item for item in items if is_full(item) == wants_full]


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    support.is_quick_test = not is_full(item)


@pytest.fixture(autouse=True)
def skip_for_what_is_lacking(request, tmp_path_factory):
    base = tmp_path_factory.getbasetemp()
    for mark in request.node.iter_markers("needs"):
        for ability in mark.args:
            if not abilities.has(ability, base):
                pytest.skip(f"needs {ability}")
    with pytest.MonkeyPatch.context() as monkeypatch:
        abilities.skip_on_use(monkeypatch, base)
        yield


@pytest.fixture
def project(tmp_path):
    made = support.Project(tmp_path)
    yield made
    made.close()
