"""No worker outlives the command. Each holds its output pipe, which closes only when the last of them has gone."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support import FIXTURES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds the workers through /proc")


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tree")
    for number in range(600):
        shutil.copy(FIXTURES / "combiner" / "old.elf", folder / f"app{number}")
    return folder


def workers_of(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [int(each) for each in children if b"spawn_main" in Path(f"/proc/{each}/cmdline").read_bytes()]


def is_at_work(pid):
    return len(os.listdir(f"/proc/{pid}/task")) > 1


def start(tree, is_ready):
    child = subprocess.Popen(
        [sys.executable, "-m", "sizediff", tree, tree, "-j2"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not any(map(is_ready, workers_of(child.pid))):
        assert child.poll() is None
        time.sleep(0.002)
    return child


@pytest.mark.parametrize(
    ("send", "number", "is_ready", "status"),
    [
        (os.kill, signal.SIGINT, bool, 130),
        (os.kill, signal.SIGINT, is_at_work, 130),
        (os.killpg if os.name == "posix" else None, signal.SIGINT, bool, 130),
        (os.kill, signal.SIGTERM, bool, 143),
        (os.kill, signal.SIGTERM, is_at_work, 143),
        (os.kill, 9, is_at_work, -9),
    ],
)
def test_a_signal_ends_everything_quietly(tree, send, number, is_ready, status):
    child = start(tree, is_ready)
    send(child.pid, number)
    out, err = child.communicate(timeout=60)
    assert (child.returncode, out, err.strip()) == (status, b"", b"")


def test_a_killed_worker_is_no_answer(tree):
    child = start(tree, is_at_work)
    os.kill(workers_of(child.pid)[0], signal.SIGKILL)
    out, err = child.communicate(timeout=60)
    assert (child.returncode, out, err.count(b"\n"), b"a worker was killed" in err) == (2, b"", 1, True)
