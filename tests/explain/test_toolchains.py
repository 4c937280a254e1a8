"""The same sources, through every compiler, linker and kind of debug info at hand."""

import subprocess
from collections import Counter

import pytest

import sizediff
from tests.explain.builds import LINKED, OBJECTS, SHARED, STATIC, TARGETS, build
from tests.support import by_name, report, run

pytestmark = pytest.mark.toolchain

CONTENTS, CAUSES, COMBINER = "explain/contents.c", "explain/causes.c", "combiner/combiner.cpp"
CXX = "-fno-exceptions", "-fno-rtti"


@pytest.mark.parametrize("target", TARGETS)
def test_contents_tell_moves_from_edits(tmp_path, target):
    base, moved, edited = (build(tmp_path, TARGETS[target], CONTENTS, *f) for f in ([], ["-DMOVE"], ["-DEDIT"]))
    assert [row.name for row in sizediff.compare(base, moved, contents=True).symbols if row.status == "changed"] == []
    for old in (base, moved):
        rows = sizediff.compare(old, edited, contents=True, all=True).symbols
        assert all(row.status != "unchanged" for row in rows if "edited_" in row.name)
        assert all("edited_" in row.name for row in rows if row.status == "changed")
    assert run("check", "--identical", base, edited).code == 1
    assert run("check", "--identical", base, build(tmp_path, TARGETS[target], CONTENTS, "-DRENAME")).code == 0


@pytest.mark.parametrize("target", TARGETS)
def test_calls_are_followed_and_prove_no_more_than_they_do(tmp_path, target):
    document = report("explain", *(build(tmp_path, TARGETS[target], CAUSES, *flags) for flags in ([], ["-DNEW"])))
    explained = [each for each in document["causes"] if each["kind"] not in ("unexplained", "padding")]
    explained = [each for each in explained if "never_called is a new export" not in each["sentence"].replace("`", "")]
    assert [(each["kind"], each["name"].lstrip("_"), each["functions"]) for each in explained] == [
        ("pulled-in", "gains_call", 2)
    ]


@pytest.mark.parametrize("target", ["x86_64", "x86_64 shared", "aarch64", "thumb gcc", "riscv32", "gcc object"])
def test_taking_an_address_pulls_a_function_in(tmp_path, target):
    source = tmp_path.parent / f"{tmp_path.name}.c"
    source.write_text("int (*hook)(int); static int twice(int x) { return 2 * x; } void entry(void) { hook = HOOK; }")
    old, new = (build(tmp_path, TARGETS[target], source, f"-DHOOK={hook}") for hook in ("0", "twice"))
    assert "pulled-in: entry now uses twice, which is new" in run("explain", old, new).out


CLANG, GCC = LINKED["x86_64"], f"gcc {STATIC}"
DEBUG_INFO = [
    *(f"{compiler} -gdwarf-{version}" for compiler in (CLANG, GCC) for version in (2, 4, 5)),
    *(f"{compiler} -g {flag}" for compiler in (CLANG, GCC) for flag in ("-flto", "-gz=zlib", "-gdwarf64", "-g1")),
    f"{CLANG} -g -gz=zstd",
    f"{CLANG} -g -flto=thin",
    f"{GCC} -g -ffunction-sections -Wl,--gc-sections,-u,gains_cold_inlining",
    *(f"{LINKED[target]} -g" for target in ("aarch64", "thumb gcc at 0", "riscv32")),
]


@pytest.mark.parametrize("command", DEBUG_INFO)
def test_parts_agree_with_llvm_symbolizer(tmp_path, command):
    old, new = (build(tmp_path, command, CAUSES, *flags) for flags in ([], ["-DNEW"]))
    document = report("explain", old, new, "gains_cold_inlining")
    symbols = subprocess.run(["llvm-nm-19", "-S", new], capture_output=True, text=True, check=True).stdout
    pieces = [line.split()[:2] for line in symbols.splitlines() if "gains_cold_inlining" in line]
    addresses = [
        hex((int(start, 16) & ~("thumb" in command)) + n) for start, size in pieces for n in range(int(size, 16))
    ]
    asked = subprocess.run(["llvm-symbolizer-19", "--obj", new, *addresses], capture_output=True, text=True, check=True)
    stacks = [answer.splitlines()[::2] for answer in asked.stdout.strip().split("\n\n")]
    expected = Counter(stack[-2] if len(stack) > 1 else "[own code]" for stack in stacks)
    assert expected["record"]
    assert {part["name"]: part["new"] for part in document["functions"][0]["parts"]} == expected
    assert not document["warnings"]
    groups = report("diff", old, new, "--by", "file")["groups"]
    assert [group["name"].rpartition("/")[2] for group in groups] == ["causes.c"]


def top_cause(*files):
    cause = report("explain", *files)["causes"][0]
    return cause["kind"], cause["name"].lstrip("_").split("(")[0].split()[-1], cause["functions"], cause["evidence"]


@pytest.mark.parametrize("target", OBJECTS)
@pytest.mark.parametrize("debug", [[], ["-gdwarf-5"]])
def test_objects_and_archives_are_explained(tmp_path, target, debug):
    objects = [build(tmp_path, OBJECTS[target], COMBINER, *CXX, *debug, *f) for f in ([], ["-DINLINE_HELPER"])]
    other = build(tmp_path, OBJECTS[target], CAUSES, *debug)
    archives = [each.with_name("lib.a") for each in objects]
    for archive, member in zip(archives, objects, strict=True):
        subprocess.run(["llvm-ar-19", "qc", archive, other, member], check=True)
    for files in (objects, archives):
        assert top_cause(*files) == ("inlined", "resetMatchData", 3, "dwarf" if debug else "calls")
    assert run("check", "--identical", *archives).code == 1


def test_the_older_gnu_compression_is_read(tmp_path):
    command = f"{GCC} -g -gz=zlib-gnu"
    old, new = (build(tmp_path, command, CAUSES, *flags) for flags in ([], ["-DNEW"]))
    assert top_cause(old, new, "gains_cold_inlining") == ("own-code", "gains_cold_inlining", 1, "dwarf")


def test_a_dsym_is_read(tmp_path):
    programs = []
    for flags in ([], ["-DINLINE_HELPER"]):
        built = build(tmp_path, OBJECTS["arm64-apple-macos12 object"], COMBINER, *CXX, "-g", *flags)
        programs.append(built.with_name("program"))
        link = ["ld64.lld-19", "-arch", "arm64", "-platform_version", "macos", "12", "12", "-e", "_entry"]
        subprocess.run([*link, built, "-o", programs[-1]], check=True)
        subprocess.run(["dsymutil-19", programs[-1]], check=True)
    assert top_cause(*programs) == ("inlined", "resetMatchData", 3, "dwarf")


def test_a_separate_debug_file_is_read(tmp_path):
    programs = [build(tmp_path, CLANG, COMBINER, *CXX, "-g", *flags) for flags in ([], ["-DINLINE_HELPER"])]
    for program in programs:
        subprocess.run(["llvm-objcopy-19", "--only-keep-debug", program, f"{program}.debug"], check=True)
        subprocess.run(["llvm-objcopy-19", "--strip-all", f"--add-gnu-debuglink={program}.debug", program], check=True)
    assert top_cause(*programs) == ("inlined", "resetMatchData", 3, "dwarf")


@pytest.mark.parametrize(
    ("command", "before", "after", "code"),
    [
        (LINKED["x86_64 shared"], "-Wl,--build-id=none", "-Wl,--build-id=sha1", 0),
        (f"gcc {SHARED}", "-Wl,--build-id=none", "-Wl,--build-id=sha1", 0),
        (LINKED["aarch64"], "-Wl,--build-id=none", "-Wl,--build-id=sha1", 0),
        (LINKED["mach-o arm64"], "-Wl,-adhoc_codesign", "-Wl,-no_adhoc_codesign", 0),
        (LINKED["mach-o arm64 chained"], "-Wl,-adhoc_codesign", "-Wl,-no_adhoc_codesign", 0),
        (OBJECTS["x86_64-apple-macos12 object"], "-g0", "-g", 0),
        (OBJECTS["riscv32-unknown-elf object"], "-g0", "-g", 0),
        (OBJECTS["x86_64-pc-windows-msvc object"], "-g0", "-g", 0),
        (CLANG, "-g", "-s", 0),
        (CLANG, "-Wl,--image-base=0x200000", "-Wl,--image-base=0x210000,--build-id=none", 1),
        (CLANG, "-Wl,-z,noexecstack", "-Wl,-z,execstack", 1),
        (OBJECTS["gcc object"], "-fvisibility=default", "-fvisibility=hidden", 1),
    ],
)
def test_what_identical_ignores_and_what_it_does_not(tmp_path, command, before, after, code):
    old, new = (build(tmp_path, command, CONTENTS, flag) for flag in (before, after))
    outcome = run("check", "--identical", old, new)
    assert outcome.code == code, outcome.out


@pytest.mark.parametrize("command", [LINKED["x86_64 shared"], OBJECTS["gcc object"]])
def test_calling_another_import_is_a_change(tmp_path, command):
    source = tmp_path.parent / f"{tmp_path.name}.c"
    source.write_text("int NAME(int); int caller(int x) { return NAME(x) + 1; }")
    old, new = (build(tmp_path, command, source, f"-DNAME={name}") for name in ("lock", "wait"))
    assert by_name(report("diff", old, new, "--contents")["symbols"])["caller"]["status"] == "changed"
    assert run("check", "--identical", old, new).code == 1


@pytest.mark.parametrize("target", ["x86_64", "x86_64 gcc shared", "aarch64", "mach-o arm64", "gcc object"])
def test_a_small_callee_is_not_blamed_for_unrelated_statements(tmp_path, target):
    source = tmp_path.parent / f"{tmp_path.name}.c"
    source.write_text("""
        #define KEEP __attribute__((noinline))
        volatile int level; int table[64];
        KEEP void hook(int x) { __asm__ volatile(""); }
        KEEP void set(int x) { level = x; }
        #ifdef NEW
        #define BODY(call, n) table[n] = x; table[15] = x * 7; table[9] = x / 3; table[20] = x ^ 99
        #else
        #define BODY(call, n) call(x)
        #endif
        KEEP int first(int x) { BODY(hook, 1); return x + 1; }
        KEEP int entry(int x) { BODY(set, 2); return x + 2; }
    """)
    files = [build(tmp_path, TARGETS[target], source, *flags) for flags in ([], ["-DNEW"])]
    for pair in (files, files[::-1]):
        assert {each["kind"] for each in report("explain", *pair, "*")["causes"]} == {"unexplained"}


def test_a_tagged_address_that_only_moved_is_no_change(tmp_path):
    source = tmp_path.parent / f"{tmp_path.name}.c"
    source.write_text(r"""
        __asm__(".text; .globl _entry; _entry: leaq Ltable+2(%rip), %rax; ret; _gap: .space GAP; _f: ret; _g: nop; ret;"
                ".data; .p2align 3; Ltable: .quad TARGET");
    """)
    text, built = source.read_text(), []
    for gap, target in (("1", "_f"), ("0x20000", "_f"), ("0x20000", "_g")):
        source.write_text(text.replace("GAP", gap).replace("TARGET", target))
        built.append(build(tmp_path, LINKED["mach-o x86_64"], source))
    rows = [by_name(report("diff", built[0], new, "--contents")["symbols"]) for new in built[1:]]
    assert ["entry" in each for each in rows] == [False, True]


def test_a_lambda_within_a_function_has_its_own_parts(tmp_path):
    """GCC describes it inside the function that holds it."""
    source = tmp_path.parent / f"{tmp_path.name}.cpp"
    source.write_text("""
        volatile int v;
        namespace n { struct S { static inline __attribute__((always_inline)) void put(int x) { v = x * 9; } }; }
        extern "C" int entry(int x) {
            auto inner = [](int y) __attribute__((noinline)) { v = y; EXTRA; };
            inner(x); return v;
        }
        int after(int x) { return x; }
    """)
    old, new = (build(tmp_path, f"{GCC} -g", source, *CXX, f"-DEXTRA={each}") for each in ("", "n::S::put(y)"))
    cause = report("explain", old, new)["causes"][0]
    assert (cause["kind"], cause["functions"], cause["evidence"]) == ("own-code", 1, "dwarf")
    assert "by now using `n::S::put`" in cause["sentence"]


def test_addresses_that_only_seem_to_lead_elsewhere_are_no_change(tmp_path):
    """The store never runs while x8 holds the page, and the string is too short to look like one."""
    source = tmp_path.parent / f"{tmp_path.name}.s"
    code = [".globl _entry", "_entry:", "adrp x8, Lk@PAGE", "cbz x0, 1f", "ldr x1, [x8, Lk@PAGEOFF]", "mov x8, x2"]
    code += ["1: cbz x0, 2f", "str x9, [x8]", "2: adrp x0, Ls@PAGE", "add x0, x0, Ls@PAGEOFF", "ret"]
    built = []
    for filler in "12":
        data = [".const", ".p2align 12", f".quad {filler}", "Lk: .quad 7", ".cstring", 'Ls: .asciz "^"']
        source.write_text("\n".join([*code, *data, f'.asciz "{filler}"', ""]))
        built.append(build(tmp_path, LINKED["mach-o arm64"], source))
    assert "entry" not in by_name(report("diff", *built, "--contents")["symbols"])
