"""No linker for Mach-O or PE keeps its relocations, so the judge is the assembly that the program was made from."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path

from .pairs import Symbol, Symbols, Truth
from .programs import run

_NAME = re.compile(r"[A-Za-z_.$][\w.$]*")
_DATA = (".quad", ".long", ".xword", ".word")


def judge(folder: Path) -> Truth:
    plain, text = folder / "plain", (folder / "program.s").read_text()
    listed = [line.split() for line in run("llvm-nm", plain).splitlines()]
    labels, slots = _labels(text, listed)
    # In a PE file, the thunk of an import has a symbol, and so is a function like any other.
    addresses = {row[2]: int(row[0], 16) for row in listed if len(row) == 3 and (row[2] in labels or row[1] == "T")}
    truth = Truth(Symbols(_symbols(plain, addresses, text)))
    is_pe = plain.read_bytes().startswith(b"MZ")
    prefix = "_" if is_pe and "_main" in labels else ""
    undefined = {row[-1] for row in listed if row[-1] not in labels}
    truth.unjudged = {each for each in truth.symbols.all if "GCC_except_table" in each.name or each.name not in labels}
    for source, name, line in _mentions(text, addresses):
        if name in addresses:
            truth.add(addresses[source], addresses[name], line)
        elif name in undefined or name in slots or name.startswith(("_ZTV", "__ZTV")):
            truth.add(
                addresses[source], name.removeprefix(".refptr.").removeprefix("__imp_").removeprefix(prefix), line
            )
    return truth


def _labels(text: str, listed: list[list[str]]) -> tuple[set[str], set[str]]:
    """What the assembly defines, and apart from that its pointers to imported variables, which serve as slots."""
    labels = set(re.findall(r'^"?([\w.$]+)"?:', text, re.M))
    labels |= set(re.findall(r"\.(?:l?comm\s+|zerofill\s+\w+,\w+,)([\w.$]+),", text))
    defined = labels | {row[-1] for row in listed if row[-2] == "T"}
    slots = {each for each in labels if each.startswith(".refptr.") and each.removeprefix(".refptr.") not in defined}
    return labels - slots, slots


def _symbols(plain: Path, addresses: dict[str, int], text: str) -> Iterator[Symbol]:
    """Code runs up to the next symbol, and data as far as its directives."""
    rows = (line.split() for line in run("llvm-nm", plain).splitlines())
    starts = sorted({int(row[0], 16) for row in rows if len(row) == 3} | _section_ends(plain))
    for name, start in addresses.items():
        room = starts[bisect_right(starts, start)] - start if "_mh_execute" not in name else 0
        yield Symbol(start, min(room, _data_size(text, name) or room), name)


def _section_ends(plain: Path) -> set[int]:
    rows = re.findall(r"^ *\d+ \S+ +([0-9a-f]+) ([0-9a-f]+)", run("llvm-objdump", "-h", plain), re.M)
    return {int(size, 16) + int(address, 16) for size, address in rows}


def _data_size(text: str, name: str) -> int:
    widths = {".quad": 8, ".xword": 8, ".long": 4, ".word": 4, ".short": 2, ".hword": 2, ".byte": 1}
    size, start = 0, text.find(f"\n{name}:")
    if start < 0:
        return 0
    for line in text[start + 1 : text.find("\n\n", start)].splitlines()[1:]:
        directive, operand = (*line.split(None, 1), "")[:2]
        if directive in widths:
            size += widths[directive]
        elif directive in (".space", ".zero"):
            size += int(re.match(r"\d+", operand)[0])
        elif directive in (".ascii", ".asciz"):
            size += len(re.findall(r"\\\d{3}|\\?.", operand[1 : operand.rindex('"')])) + (directive == ".asciz")
        else:
            break
    return size


def _mentions(text: str, addresses: dict[str, int]) -> Iterator[tuple[str, str, str]]:
    """The symbol that each instruction or word belongs to, a name in it, and its line."""
    source = None
    for line in text.splitlines():
        if label := re.match(r'"?([\w.$]+)"?:', line):
            source = label[1] if label[1] in addresses else source
            continue
        words = re.split(r"\s(?:#[# ]|;|//)", line)[0].split(None, 1)
        if len(words) == 2 and source and (words[0] in _DATA or not words[0].startswith(".")):
            yield from ((source, name.lstrip("$"), line.strip()) for name in _NAME.findall(words[1]))
        elif words[:1] in ([".section"], [".data"]) and not re.search(r"\.xdata|\.text", line):
            source = None
