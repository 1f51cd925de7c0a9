"""python -m benchmarks FOLDER [PART...], after benchmarks/prepare.sh FOLDER."""

import sys
import tempfile
from pathlib import Path

import click

from . import headline, histories, hosts, merges, previews, reserve, review, snapshots, turns, upkeep, web
from .harness import Bench

PARTS = {
    part.__name__.replace("_", "-"): part
    for part in (
        headline.headline,
        snapshots.snapshots,
        snapshots.round_trips,
        snapshots.large_file,
        histories.long_history,
        review.review,
        merges.large_merge,
        upkeep.disk_use,
        upkeep.gc_memory,
        upkeep.large_versions,
        turns.turns,
        turns.resident_memory,
        reserve.reserve_turns,
        reserve.holding,
        previews.huge_folder,
        previews.deep_paths,
        web.web_page,
        hosts.hook,
        hosts.dsh_bundle,
    )
}


@click.command()
@click.argument("inputs", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--rounds", default=15, help="Timed rounds behind each median.")
def main(inputs: Path, parts: tuple[str, ...], rounds: int) -> None:
    """Run PARTS, or all. The exit status is 1 if a figure misses its target."""
    with tempfile.TemporaryDirectory(dir=inputs) as scratch:
        bench = Bench(inputs, Path(scratch), rounds)
        print(bench.run([bench.git, "--version"]).decode().strip(), "| Python", sys.version.split()[0])
        for name in parts or PARTS:
            PARTS[name](bench)
            bench.clear()
    sys.exit(bool(bench.missed))


main()
