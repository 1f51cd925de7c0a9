"""What a command is said to threaten, compared with what the real shell then destroys."""

import os
import random
import shutil
import subprocess
import sys

import pytest

from gitless_rewind._shell import Threat, glance, programs, threats

FILES = ["a", "b", "c d", "x.log", "y.log", ".env", "é", "d/a", "d/e/f", "s/a", "s/n", "../.rc", "../o/k"]

# A command, and what must be named. "!" marks what is overwritten in place, and "|" parts the names.
BASH = r"""
rm a 'c d' missing é => a|c d|é
rm * => a|b|c d|x.log|y.log|é|to-a|to-d
rm -rf -- d "*.log" => d
rm to-a; rm to-d/a => to-a|d/a
rm -rf to-d/ => d
rm 2>/dev/null a >&2 b => a|b
\rm c\ d; /bin/r"m" $'\x61' => a|c d
rm {a,d/{a,e/f}} {x..y}.log => a|d/a|d/e/f|x.log|y.log
rm [^x].log .e* => y.log|.env
shopt -s globstar; rm **/a => a|d/a|s/a
rmdir d; unlink a; shred -u -n 1 b => d|a|!b
: > ~/.rc; echo >> to-a; > b => !../.rc|!a|!b
cd d && echo > a && rm e/f => !d/a|d/e/f
cd d && ls 2>&1 | cat; rm a => d/a
cd missing; rm a => a
cd missing && rm a; cd missing || exit; rm b =>
mkdir new && cd new; rm -rf * =>
(cd d; rm a); rm b; cd s | cat; rm x.log => d/a|b|x.log
pushd d; rm a; popd; rm b; cd s; cd -; rm x.log => d/a|b|x.log
cd to-d/e; cd ../..; rm a; cd; rm .rc => a|../.rc
if test -f a; then cd d; else cd s; fi; rm a => d/a|s/a
case x in x) rm a;; esac; ! rm b => a|b
D=d E=e; export F=f; rm $D/$E/$F "${HOME}/o/k" ${NONE:-a} => d/e/f|../o/k|a
P=. N=x; rm $P/./$N.log $P/../work/$NONE$P/b => x.log|b
V="c d"; rm "$V"; W="a b"; rm $W; $REMOVE y.log => c d|a|b|y.log
L=(a "c d"); rm "${L[@]}" => a|c d
for f in *.log; do mv "$f" "${f%.log}.txt"; done => x.log|y.log
wipe() { rm "$1"; }; unused() { rm b; }; wipe a => a
echo "$(rm a)" `rm b`; rm "$(pwd)/x.log" => a|b|x.log
rm -f "$(cat /dev/null)/nothing"; cd "$(mktemp -d -p .)"; rm -f a =>
mv a b; mv x.log d; mv -t d s/a => a|b|x.log|s/a|d/a
mv -n a b => a
mv a new; echo > new => !a
cp a b; cp a d; cp -n a x.log => !b|!d/a
cp -r s/. d => !d/a
cp -rT s d; cp --remove-destination b to-a => !d/a|to-a
ln -sf a b; ln -sfn s to-d; ln -s a x.log => b|to-d
install -m 644 a b => b
echo | tee -a a b; truncate -s 0 -- x.log; dd if=a of=~/.rc => !a|!b|!x.log|!../.rc
sed -i d to-a b; sed -n p x.log; sed -i.bak -e d y.log => to-a|b|y.log
perl -pi -e 's/./x/' a; perl -Mstrict -ne print b => a
sort -o a b; gzip x.log; gzip -k y.log => !a|x.log
curl -so b "file://$PWD/a" => !b
find d -name f -delete => d
find d -type f -exec rm {} \; ; find s -exec grep -l x {} + => d
find d -type f -exec sh -c ': > "$1"' _ {} \; => !d
find d -type f -print0 | xargs -0 rm => d
find s -type f | while read -r f; do rm "$f"; done => s
rm $(find s -type f); ls *.log | xargs -I{} mv {} {}.old => s|x.log|y.log
grep -rl . s | xargs sed -i d => s
env -C d X=1 nohup timeout -s KILL 60 nice -n 1 rm a; command rm b; command -v rm x.log => d/a|b
bash -euo pipefail -c 'cd d; sh -c "rm a"'; eval "rm b" => d/a|b
cat <<E > a && rm b⏎rm x.log $(rm y.log)⏎E => !a|b|y.log
cat > a <<'E'⏎$(rm b)⏎E⏎rm \⏎ x.log => !a|x.log
bash <<'E'⏎rm a⏎E⏎cat <<E | tee b⏎x⏎E => a|!b
echo 'rm a' "> b" # rm x.log =>
git clean -fdx => .
git -C d clean -fd -e x; git clean -n; git clean -f s => d|s
cd d; git stash --all => .
git worktree remove --force tree => ../tree|.git/worktrees/tree
rsync -a --delete s/ d => d
rsync -aI s/ d; rsync -an --delete s/ . => d/a
"""
POWERSHELL = r"""
Remove-Item -Recurse -Force .\d, a -ErrorAction SilentlyContinue => d|a
rm *.log; del -LiteralPath 'c d'; rm b -WhatIf => c d|x.log|y.log
cd d; 'x' > a; Pop-Location; echo x 2>&1 >$null => !d/a
$n = "d"; ri "$n\e\f"; Set-Content -Value b -Path $env:HOME/.rc => d/e/f|!../.rc
Move-Item a b -Force; Copy-Item -Destination d s\a => a|b|!d/a
Get-ChildItem s -Recurse | Where-Object Name | Remove-Item => s
gci *.log | ForEach-Object { Remove-Item $_.FullName } => x.log|y.log
gci *.log | Where-Object { $_.Length } | Remove-Item => x.log|y.log
foreach ($f in 'a', 'b') { Clear-Content $f } => !a|!b
if (Test-Path a) { Remove-Item (Join-Path d a) } => d/a
'a' | Out-File b; New-Item x.log -Force; [IO.File]::Delete("$pwd/a") => !b|!x.log|a
git clean -fdx -- s # rm a => s
"""
CMD = r"""
del /q a "c d" & rd /s /q d => a|c d|d
cd /d d && echo x>a 2>nul => !d/a
del/q *.LOG => x.log|y.log
del /s d\*.tmp => d
if exist a (move /y a b) else echo del x.log => a|b
copy /y a d & type nul > %HOME%\.rc => !d/a|!../.rc
for %f in (a b) do del %f => a|b
robocopy s d /mir => !d|!d/a
powershell -NoProfile -Command "rm a" => a
rem del a =>
"""


def cases(table):
    rows = [line.rpartition(" =>") for line in table.strip().splitlines()]
    return [pytest.param(command.replace("⏎", "\n"), names.strip(), id=command) for command, _, names in rows]


class Scratch:
    def __init__(self, home):
        self.home = home.resolve()
        self.cwd = self.home / "work"
        self.environ = {"HOME": str(self.home), "PATH": os.environ["PATH"], "REMOVE": "rm"}
        self.environ |= {"GIT_CONFIG_NOSYSTEM": "1", "POWERSHELL_TELEMETRY_OPTOUT": "1"}
        self.environ |= {"POWERSHELL_UPDATECHECK": "Off", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
        self.cwd.mkdir()
        for name in FILES:
            path = self.cwd / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{name} holds this\n")
        (self.cwd / "to-a").symlink_to("a")
        (self.cwd / "to-d").symlink_to("d")

    def run(self, *command):
        subprocess.run(command, cwd=self.cwd, env=self.environ, input=b"", capture_output=True)

    def threats(self, command, dialect="posix"):
        return threats(command, str(self.cwd), self.environ, dialect)

    def expect(self, names):
        return sorted(
            Threat(os.path.normpath(self.cwd / name.removeprefix("!")), name.startswith("!"))
            for name in names.split("|")
            if name
        )

    def check_against(self, shell, command, found):
        """An open descriptor of each file shows whether its bytes were overwritten in place."""
        files = [path for path in self.home.rglob("*") if path.is_symlink() or path.is_file()]
        files = [path for path in files if ".git" not in path.parts or "worktrees" in path.parts]
        before = {path: (path.lstat().st_ino, contents(path)) for path in files}
        opened = {path: path.open("rb") for path in files if not path.is_symlink()}
        self.run(*shell, command)
        destroyed = 0
        for path, (inode, old) in before.items():
            covering = [threat for threat in found if path.is_relative_to(threat.path)]
            if path in opened:
                with opened[path] as file:
                    if file.read() != old:
                        assert any(threat.in_place for threat in covering), path
            if not os.path.lexists(path) or (path.lstat().st_ino, contents(path)) != (inode, old):
                assert covering, path
                destroyed += 1
        return destroyed


def contents(path):
    return os.readlink(path) if path.is_symlink() else path.read_bytes()


@pytest.fixture
def scratch(tmp_path):
    return Scratch(tmp_path)


def make_repository(scratch):
    script = """git config --global user.name n; git config --global user.email n@example.com
        git init; git add b; git commit -m first; git worktree add ../tree"""
    scratch.run("bash", "-c", script)


@pytest.mark.skipif(sys.platform != "linux", reason="the commands use GNU options")
@pytest.mark.parametrize(("command", "names"), cases(BASH))
def test_bash_destroys_what_was_named(scratch, command, names):
    if "git " in command:
        make_repository(scratch)
    found = scratch.threats(command)
    assert found == scratch.expect(names)
    for program in ("rsync", "curl", "perl"):
        if command.startswith(program) and not shutil.which(program):
            pytest.skip(f"needs {program}")
    destroyed = scratch.check_against(["bash", "-c"], command, found)
    assert bool(destroyed) == bool(names) or command.startswith("mv -n")


@pytest.mark.parametrize(("command", "names"), cases(POWERSHELL))
def test_powershell(scratch, command, names):
    assert scratch.threats(command, "powershell") == scratch.expect(names)


@pytest.mark.full
@pytest.mark.skipif(not shutil.which("pwsh"), reason="needs PowerShell")
@pytest.mark.parametrize(("command", "names"), cases(POWERSHELL))
def test_real_powershell_destroys_only_what_was_named(scratch, command, names):
    if "git " in command:
        make_repository(scratch)
    found = scratch.threats(command, "powershell")
    assert scratch.check_against(["pwsh", "-NoProfile", "-NonInteractive", "-Command"], command, found)


@pytest.mark.parametrize(("command", "names"), cases(CMD))
def test_cmd(scratch, command, names):
    assert scratch.threats(command, "cmd") == scratch.expect(names)


@pytest.mark.parametrize(
    "command",
    ["sudo -u root -- rm a", "bash -lc 'rm a'", "pwsh -nop -Command 'Remove-Item a'", "cmd //c del a"],
)
def test_other_launchers_are_followed(scratch, command):
    assert scratch.threats(command) == scratch.expect("a")


def test_a_sourced_file_may_set_any_variable(scratch):
    assert scratch.threats("rm -rf ./$BUILD") == scratch.expect(".")
    assert scratch.threats(". ./.env; rm -rf ./$BUILD") == []


def test_the_cheap_test_knows_every_program():
    assert programs.EFFECTS.keys() <= glance.PROGRAMS.keys()


def test_a_harmless_command_loads_no_parser():
    script = """if True:
        import sys
        from gitless_rewind._shell import threats
        for command in ["ls", "pytest 2>&1", "make >/dev/null", "git status", "npm install", "sed -n 1p a"]:
            assert threats(command, ".", {}) == []
        assert "tree_sitter" not in sys.modules
        threats("rm missing", ".", {})
        assert "tree_sitter" in sys.modules"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.full
@pytest.mark.parametrize("dialect", ["posix", "powershell", "cmd"])
@pytest.mark.parametrize(
    "piece",
    ["(", "$(", '"${', "a|", "a||", "a && ", "{a,b}", "cat <<A ", "v=$v$v.;", "eval ", "[", "*/", "'"],
)
def test_huge_input_ends(scratch, piece, dialect):
    found = scratch.threats("echo >a\n" + piece * 50_000, dialect)
    assert found in ([], scratch.expect("!a"))


def test_a_long_chain_or_document_hides_nothing(scratch):
    assert scratch.threats("true && " * 1500 + "rm a") == scratch.expect("a")
    assert scratch.threats("cat >a <<'E'\n" + "| x | y |\n" * 5000 + "E\nrm b") == scratch.expect("!a|b")


@pytest.mark.parametrize("seed", range(6))
def test_any_input_gives_existing_paths(scratch, seed, monkeypatch):
    """Nothing is run. An error that `threats` had to swallow counts as a failure too."""
    swallowed = []
    monkeypatch.setattr("gitless_rewind._shell.debug", lambda *details: swallowed.append(details))
    rng = random.Random(seed)
    lines = [case.values[0] for table in (BASH, POWERSHELL, CMD) for case in cases(table)]
    noise = [*"\0\x01\n\\'\"`$(){}[]<>|&;*~%^, é\udc80\ud800\U0010ffff", "<<", "$(", "${", "--"]
    for _ in range(500):
        text = list(rng.choice(lines) + rng.choice([";", " ", "|"]) + rng.choice(lines))
        for _ in range(rng.randrange(6)):
            start = rng.randrange(len(text) + 1)
            text[start : start + rng.randrange(4)] = [rng.choice(noise)]
        for dialect in ("posix", "powershell", "cmd"):
            for threat in scratch.threats("".join(text), dialect):
                assert os.path.isabs(threat.path) and os.path.lexists(threat.path)
    assert [details for details in swallowed if "OutOfTime" not in repr(details)] == []
