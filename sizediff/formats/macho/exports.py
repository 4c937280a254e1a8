"""The trie of a Mach-O library's exported names."""

from collections.abc import Iterator

from sizediff.formats.leb128 import uleb
from sizediff.formats.macho.file import MachOFile
from sizediff.formats.source import MAX_NAME_EXPANSION, decode

_EXPORT_SYMBOL_FLAGS_REEXPORT = 0x08


def read_exports(file: MachOFile, trie: bytes) -> Iterator[tuple[str, int, bytes]]:
    """Each name, its offset in the image (0 if it is another library's), and the rest of what is said about it."""
    pending, budget = [(b"", 0)] * bool(trie), MAX_NAME_EXPANSION * file.source.size
    seen = set()
    try:
        while pending:
            name, at = pending.pop()
            if at in seen or (budget := budget - len(name)) < 0:
                raise ValueError("it is no tree")
            seen.add(at)
            size, at = uleb(trie, at)
            if size:
                flags, start = uleb(trie, at)
                offset, end = (0, start) if flags & _EXPORT_SYMBOL_FLAGS_REEXPORT else uleb(trie, start)
                yield decode(name), offset, trie[at:start] + trie[end : at + size]
            children, at = trie[at + size], at + size + 1
            for _ in range(children):
                end = trie.index(0, at)
                child, following = uleb(trie, end + 1)
                pending.append((name + trie[at:end], child))
                at = following
    except (IndexError, ValueError) as error:
        raise file.source.damaged("its list of exports is malformed") from error
