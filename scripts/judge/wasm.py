"""The references of a WebAssembly module that was linked with --emit-relocs, as obj2yaml prints them."""

import re
from itertools import pairwise
from pathlib import Path

from .pairs import Symbol, Symbols, Truth
from .programs import run

# Code has no addresses, so a place is its section's base plus its offset.
BASES = {"CODE": 0, "DATA": 1 << 32}


def _records(text: str, key: str) -> list[dict[str, str]]:
    listed = re.search(rf"^ {{4}}{key}:\n((?: {{6}}.*\n?)*)", text, re.M)
    parts = re.split(r"^ {6}- ", listed[1] if listed else "", flags=re.M)[1:]
    return [dict(re.findall(r"(\w+): +'?(.*?)'?$", part, re.M)) for part in parts]


def judge(folder: Path) -> Truth:
    text = run("obj2yaml", folder / "relocs")
    parts = {part.split()[0]: part for part in text.split("\n  - Type:")[1:]}
    imports = [each["Field"] for each in _records(parts.get("IMPORT", ""), "Imports") if each["Kind"] == "FUNCTION"]
    size = int(re.search(r"CODE +(\w+)", run("llvm-objdump", "-h", folder / "plain"))[1], 16)
    listed = re.findall(r"^(\w+) (\w+) [tTW] ", run("llvm-nm", "-S", folder / "plain"), re.M)
    functions = sorted({(int(start, 16), int(length, 16)) for start, length in listed})
    starts = [start - sum(functions[-1]) + size for start, _ in functions]  # llvm-nm counts from the file's start
    stored = len(_records(run("obj2yaml", folder / "plain"), "Segments"))  # without the zero-filled one
    segments = [int(each["SectionOffset"]) for each in _records(parts["DATA"], "Segments")][:stored]
    bodies = list(pairwise([*starts, size]))

    targets: dict[str, Symbol | str] = {}
    for each in _records(text, "SymbolTable"):
        if each["Kind"] == "FUNCTION" and (index := int(each["Function"])) < len(imports):
            targets[each["Index"]] = imports[index]
        elif each["Kind"] == "FUNCTION":
            start, end = bodies[index - len(imports)]
            targets[each["Index"]] = Symbol(start, end - start, each["Name"])
        elif each["Kind"] == "DATA" and int(each.get("Segment", stored)) < stored and "ABSOLUTE" not in each["Flags"]:
            start = BASES["DATA"] + segments[int(each["Segment"])] + int(each.get("Offset", 0))
            targets[each["Index"]] = Symbol(start, int(each["Size"]), each["Name"])

    truth = Truth(Symbols(each for each in targets.values() if isinstance(each, Symbol)))
    for name, base in BASES.items():
        for each in _records(parts[name], "Relocations"):
            if each["Type"] != "R_WASM_TYPE_INDEX_LEB" and (target := targets.get(each["Index"])):
                truth.add(base + int(each["Offset"], 16), getattr(target, "start", target), each["Type"])
    return truth
