"""The sandbox's process. It reads one name a line and answers with one line, which is empty for a refusal.

Its arguments are the longest answer allowed, then the folders to import from. It is kept small to start quickly.
"""

import faulthandler
import sys

_SECONDS_PER_NAME = 1.0  # a real name takes microseconds
_MEMORY_BYTES = 256 << 20


def _serve(max_length: int) -> None:
    import multi_demangle
    import pycxxfilt

    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if not 0 <= resource.getrlimit(resource.RLIMIT_DATA)[1] < _MEMORY_BYTES:
            resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
    for line in sys.stdin.buffer:
        name = line[:-1].decode()
        faulthandler.dump_traceback_later(_SECONDS_PER_NAME, exit=True)  # its thread needs no interpreter lock
        try:
            known_to_llvm = name.startswith(("_Z", "___Z", "?"))
            text = (pycxxfilt.demangle(name) if known_to_llvm else multi_demangle.demangle_symbol(name)) or ""
        except ValueError:
            text = ""
        faulthandler.cancel_dump_traceback_later()
        usable = len(text) <= max_length and "\n" not in text
        sys.stdout.buffer.write(text.encode() * usable + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    sys.path += sys.argv[2:]
    _serve(int(sys.argv[1]))
