#!/bin/sh
# Snapshots a copy of fixtures/sample, wrecks it, shows the damage and restores it. Leaves nothing behind.
set -eu
top=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export PATH="$top/.venv/bin:$PATH" REWIND_LEDGER="$scratch/ledger" PAGER=cat
cp -R "$top/fixtures/sample" "$scratch/sample"
cd "$scratch/sample"

show() {
    printf '\n$ %s\n' "$1"
    sh -c "$1"
}

show 'rewind snap -m "all is well"'
show 'rm notes.md; echo oops > src/greet.py; echo junk > junk.txt'
show 'rewind diff'
show 'rewind restore latest --yes'
diff -r "$top/fixtures/sample" . && printf '\nEvery byte is back.\n'
