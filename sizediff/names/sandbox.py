"""Demangles names that could crash or exhaust the demangler in a child process, where that costs nothing else.

Run as a script, this file is the child. It reads one name a line and answers with one line, empty for a refusal.
"""

import atexit
import contextlib
import subprocess
import sys
import threading

_MAX_CRASHES = 4  # then no more is tried, so that a file full of such names is still read quickly
_SECONDS_PER_NAME = 1.0  # a real name takes microseconds
_MEMORY_BYTES = 256 << 20


class Sandbox:
    def __init__(self, max_length: int) -> None:
        self._command = [sys.executable, "-P", __file__, str(max_length)]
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


def _serve(max_length: int) -> None:
    import faulthandler

    import multi_demangle
    import pycxxfilt

    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with contextlib.suppress(ValueError):  # a lower cap is already in force
            resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
    for line in sys.stdin.buffer:
        name, text = line[:-1].decode(), ""
        faulthandler.dump_traceback_later(_SECONDS_PER_NAME, exit=True)  # its thread needs no interpreter lock
        with contextlib.suppress(ValueError):
            known_to_llvm = name.startswith(("_Z", "___Z", "_R", "?"))
            text = (pycxxfilt.demangle(name) if known_to_llvm else multi_demangle.demangle_symbol(name)) or ""
        faulthandler.cancel_dump_traceback_later()
        usable = len(text) <= max_length and "\n" not in text
        sys.stdout.buffer.write(text.encode() * usable + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
