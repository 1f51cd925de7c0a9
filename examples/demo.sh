#!/bin/sh
# A careless command loses a .env and a commit in a copy of fixtures/sample, and rewind brings them back.
# Leaves nothing behind.
set -eu
top=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export PATH="$top/.venv/bin:$PATH" HOME="$scratch" REWIND_LEDGER="$scratch/ledger" PAGER=cat
cp -R "$top/fixtures/sample" "$scratch/sample"
cd "$scratch/sample"

show() {
    printf '\n$ %s\n' "$1"
    sh -c "$1"
}

commit() {
    git add -A
    git -c user.name=demo -c user.email=demo@example.com commit -qm "$1"
}

git init -q -b main
echo .env >>.gitignore
commit "Start"
echo "A day's work" >>notes.md
commit "Add a day's work"
echo API_KEY=only-copy >.env
cp -R . "$scratch/before"
head=$(git rev-parse HEAD)

show 'git log --oneline; cat .env'
show 'rewind run -- sh -c "git clean -fdx && git reset --hard HEAD~1"'
show 'rewind undo --also git --yes'
show 'git log --oneline; cat .env'
[ "$(git rev-parse HEAD)" = "$head" ]
diff -r -x .git "$scratch/before" .
printf '\nEvery byte is back.\n'
