"""Demangles names that could crash or exhaust the demangler in a child process, where that costs nothing else."""

import atexit
import contextlib
import os
import subprocess
import sys
import threading

_MAX_CRASHES = 4  # then no more is tried, so that a file full of such names is still read quickly


class Sandbox:
    def __init__(self, max_length: int) -> None:
        script = os.path.join(os.path.dirname(__file__), "sandbox_child.py")
        self._command = [sys.executable, "-I", "-S", script, str(max_length), *filter(None, sys.path)]
        self._child: subprocess.Popen[bytes] | None = None
        self._crashes = 0
        self._lock = threading.Lock()
        atexit.register(self._stop)

    def demangle(self, name: str) -> str | None:
        with self._lock:
            if self._crashes >= _MAX_CRASHES or "\n" in name:
                return None
            pipe = subprocess.PIPE
            self._child = self._child or subprocess.Popen(
                self._command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
            )
            assert self._child.stdin
            assert self._child.stdout
            with contextlib.suppress(OSError):
                self._child.stdin.write(name.encode() + b"\n")
                self._child.stdin.flush()
            answer = self._child.stdout.readline()
            if not answer.endswith(b"\n"):
                self._crashes += 1
                self._stop()
                return None
            return answer[:-1].decode() or None

    def _stop(self) -> None:
        if self._child:
            self._child.kill()
            self._child.communicate()
            self._child = None
