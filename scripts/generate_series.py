"""Writes snapshots of a Cortex-M firmware as it is edited: generate_series.py KILOBYTES FOLDER.

Each build lengthens one function and gives another a new string, and every fifth calls a new function. The rest is
copies of one generated library, with calls, strings, tables and debug info.
"""

import random
import subprocess
import sys
from pathlib import Path

import sizediff

BUILDS = 21
LIBRARY_FUNCTIONS, LIBRARY_KILOBYTES = 500, 76
COMPILE = ["clang-19", "--target=thumbv7em-none-eabi", "-Os", "-g", "-ffunction-sections", "-c", "-xc", "-"]
PRELUDE = """
static volatile int port;
static inline int mix(int x) { return x * 31 ^ x >> 3; }
__attribute__((noinline)) static void say(const char *text) { while (*text) port = *text++; }
"""


def function(name: str, statements: int, callees: list[str], strings: int = 1) -> str:
    chance = random.Random(name)
    lines = [f"port = x = mix(x + {chance.randrange(4000)}) + port;" for _ in range(statements)]
    lines += [f'if (port) say("{name}: state {number} was reached");' for number in range(strings)]
    lines += [f"x += {callee}(x);" for callee in callees]
    return f"__attribute__((noinline)) int {name}(int x) {{ {' '.join(lines)} return x; }}\n"


def library() -> str:
    names = [f"task{number}" for number in range(LIBRARY_FUNCTIONS)]
    bodies = [function(name, 2 + n % 9, names[n // 2 : n][:1] + names[n - 1 : n]) for n, name in enumerate(names)]
    return PRELUDE + "".join(bodies) + f"int (*const tasks[])(int) = {{{', '.join(names[::5])}}};"


def application(build: int, copies: int) -> str:
    features = [f"feature{number}" for number in range(build // 5)]
    entries = [f"unit{number}_task{LIBRARY_FUNCTIONS - 1}" for number in range(copies)]
    source = PRELUDE + "".join(f"int {name}(int);" for name in entries)
    source += "".join(function(name, 20, []) for name in features)
    source += function("parse", 5 + build, []) + function("report", 3, [], strings=1 + build)
    return source + function("_start", 1, ["parse", "report", *features, *entries])


copies, folder = int(sys.argv[1]) // LIBRARY_KILOBYTES, Path(sys.argv[2])
subprocess.run([*COMPILE, "-o", folder / "library.o"], input=library(), text=True, check=True)
units = [folder / f"unit{number}.o" for number in range(copies)]
for unit in units:
    # Mapping symbols must keep their names, so each is renamed by itself.
    names = ["tasks", *(f"task{number}" for number in range(LIBRARY_FUNCTIONS))]
    renames = [f"--redefine-sym={name}={unit.stem}_{name}" for name in names]
    subprocess.run(["llvm-objcopy-19", *renames, folder / "library.o", unit], check=True)
for build in range(BUILDS):
    subprocess.run([*COMPILE, "-o", folder / "main.o"], input=application(build, copies), text=True, check=True)
    subprocess.run(["ld.lld-19", folder / "main.o", *units, "-o", folder / "firmware.elf"], check=True)
    sizediff.snapshot(folder / "firmware.elf", folder / f"{build:02}.sizediff")
