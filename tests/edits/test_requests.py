"""Random requests that mix tools and commands can be undone and redone, byte for byte."""

import os
import pickle
import random
import shlex
import signal
import subprocess
import sys
import time

import pytest

from tests.edits.user import User, sh, tree
from tests.gateways import gateway_in
from tests.repositories import commit_all, git

SEEDS = range(int(os.environ.get("RETYPE_SEEDS", "3")))
TEXTS = ["a.txt", "b c.txt", "src/é.txt", "src/deep/-d.txt", "new/e.txt", "new", "src/deep"]
OTHERS = ["logo.png", "latin.dat", "link", "run.sh", "src", "moved"]
IGNORED = {".env": b"KEY=1\n", "build/out.js": b"built\n"}

# The core dies in the middle of a stage, or of an undo.
KILLED_STAGE = """
import asyncio, os, sys
from pathlib import Path
from tests.gateways import gateway_in
code = sys.argv[2] + f"\\nawait sh('kill -9 {os.getpid()}; sleep 5')"
asyncio.run(gateway_in(Path(sys.argv[1])).run(code))
"""
KILLED_UNDO = """
import os, pickle, sys
from pi_retype.edits.local import undo_locally
records, plan, writes = pickle.load(sys.stdin.buffer)
def count(event, _):
    global writes
    if event in ("os.rename", "os.remove", "os.rmdir", "os.mkdir") and str(_[0]).startswith(plan.cwd):
        if (writes := writes - 1) < 0:
            os.kill(os.getpid(), 9)
sys.addaudithook(count)
undo_locally(records, plan, "test", lambda id: print(id, flush=True))
"""


@pytest.fixture
def repository(project):
    files = {
        ".gitignore": b".env\nbuild/\n",
        "a.txt": b"one\ntwo\n",
        "b c.txt": b"\xef\xbb\xbfone\r\ntwo\r\n",
        "src/é.txt": b"one two",
        "src/deep/-d.txt": b"",
        "logo.png": b"\x89PNG\0one\xff\xfe",
        "latin.dat": b"caf\xe9 one\n",
        "run.sh": b"echo one\n",
    }
    for name, content in (files | IGNORED).items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_bytes(content)
    (project / "run.sh").chmod(0o755)
    (project / "link").symlink_to("logo.png")
    commit_all(project, "first")
    git(project, "checkout", "-qb", "other")
    git(project, "mv", "a.txt", "moved")
    (project / "logo.png").write_bytes(b"\0other")
    commit_all(project, "second")
    git(project, "checkout", "-q", "-")
    (project / "a.txt").write_text("one\nnot committed\n")
    return project


def random_line(chance):
    word = f"w{chance.randrange(1000)}"
    one, two = (shlex.quote("./" + chance.choice(TEXTS + OTHERS)) for _ in range(2))
    commands = [
        f"sed -i 's/one/{word} one/' {one}",
        f"mv -T {one} {two}",
        f"rm -rf {one}",
        f"chmod {chance.choice(['755', '700', '750'])} {one}",
        f"git checkout -q other -- {one}",
        f"git checkout -qf {chance.choice(['other', '-'])}",
        f"printf '\\0\\377{word}' > logo.png",
        f"ln -sfn nowhere/{word} link",
        f"mkdir -p new/empty; echo {word} >> new/e.txt",
    ]
    if chance.random() < 0.65:
        return sh(chance.choice(commands))
    path = chance.choice(["a.txt", "b c.txt", "new/e.txt", "src/deep/made/f.txt"])
    call = chance.choice(
        [
            f"await tools.write(path={path!r}, content='one {word}\\n')",
            f"await src.replace_all('one', 'one {word}', path={path!r})",
        ]
    )
    # A tool's write over a file that is not UTF-8 cannot be taken back, and says so.
    is_text = sh(f"test ! -e '{path}' || iconv -f UTF-8 -t UTF-8 '{path}'")
    return f"try:\n    if not ({is_text}).exit_code:\n        {call}\nexcept Exception:\n    pass"


def random_stage(chance):
    return "\n".join(random_line(chance) for _ in range(chance.randint(1, 3)))


async def play(user, project, chance, requests=5):
    """Gives the tree before each request and after the last, and the times at which they stood."""
    trees, times = [tree(project)], [time.time()]
    for _ in range(requests):
        reply = await user.request(*(random_stage(chance) for _ in range(chance.randint(1, 2))))
        assert not reply.is_error, reply.text
        trees.append(tree(project))
        times.append(time.time())
    return trees, times


@pytest.mark.parametrize("seed", SEEDS)
async def test_undoing_back_to_any_request_gives_its_tree_and_redoing_the_last(seed, repository):
    chance = random.Random(seed)
    async with gateway_in(repository) as gateway:
        user = User(gateway)
        trees, times = await play(user, repository, chance)
    git_folder = tree(repository / ".git")
    while steps := user.timeline.latest_request():
        shown = user.undo()
        assert tree(repository) == trees[steps[0].request - 1], shown
    assert tree(repository) == trees[0]
    while user.redo():
        assert tree(repository) in trees
    assert tree(repository) == trees[-1]
    for number in chance.sample(range(len(trees)), len(trees)):  # as in /tree, back and forth
        shown = user.undo(steps=user.timeline.since(times[number]))
        assert tree(repository) == trees[number], shown
    assert tree(repository / ".git") == git_folder


@pytest.mark.parametrize("seed", SEEDS)
async def test_a_save_is_left_alone_or_comes_back_with_redo(seed, repository):
    chance = random.Random(100 + seed)
    async with gateway_in(repository) as gateway:
        user = User(gateway)
        await play(user, repository, chance, 2)
        await user.request(random_stage(chance) + "\n" + sh("echo saved during a command > during.txt"))
        files = sorted(path for path, (_, content) in tree(repository).items() if isinstance(content, bytes))
        between = repository / chance.choice(
            [path for path in files if path not in IGNORED and "." in path[1:]]
        )
        between.write_bytes(b"saved between requests")
        await user.request(sh("echo 1 > last.txt"))
    (repository / "last.txt").write_text("saved afterwards")
    last = tree(repository)
    assert "Left alone, changed since: last.txt" in user.undo()
    while user.undo():
        assert between.read_bytes() == b"saved between requests"
        assert (repository / "last.txt").read_text() == "saved afterwards"
    while user.redo():
        pass
    assert tree(repository) == last


@pytest.mark.parametrize("seed", SEEDS)
async def test_nothing_is_lost_when_a_stage_or_an_undo_is_killed(seed, repository):
    chance = random.Random(200 + seed)
    async with gateway_in(repository) as gateway:
        user = User(gateway)
        trees, _ = await play(user, repository, chance, 2)
    code = random_stage(chance) + "\n" + sh("for n in 1 2 3; do echo $n > $n.txt; done")
    known = set(gateway.records.ids())
    assert (
        subprocess.run([sys.executable, "-c", KILLED_STAGE, repository, code]).returncode == -signal.SIGKILL
    )
    user.requests += 1
    user.adopt(*set(gateway.records.ids()) - known)
    last = tree(repository)

    job = pickle.dumps((gateway.records, user.plan(), chance.randrange(3)))
    killed = subprocess.run([sys.executable, "-c", KILLED_UNDO], input=job, capture_output=True)
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    user.adopt(killed.stdout.decode().strip())
    if seed % 2:
        assert "kill -9" in user.undo()
        assert tree(repository) == trees[-1]
    while user.redo():
        pass
    assert tree(repository) == last
