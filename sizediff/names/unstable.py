"""The rules for the parts of names that change from build to build when the program does not."""

import re
from collections.abc import Callable, Sequence

from sizediff.model.symbols import UNNAMED

# Names that a compiler numbers as it goes, pooled into one row a kind. Any suffixes may follow.
_POOLS = {
    ".str.*": r"\.str|str(?=\.\d)|\.?ustr(?=\.\d)|\?\?_C@_.*|\$SG\d+",
    "anon.*": r"\.?anon\.[0-9a-f]+|alloc_[0-9a-f]{32}|\._anon_\d+|\._\d+|__unnamed_\d+",
    "OUTLINED_FUNCTION_*": r"OUTLINED_FUNCTION_[\d_]+(?:\.content\.\d+)?",
    "GCC_except_table*": r"GCC_except_table\d+",
    "CSWTCH.*": r"CSWTCH",
    "switch.table.*": r"switch\.table\..*",
    "__cxx_global_var_init.*": r"__cxx_global_var_init",
    "__cxx_global_array_dtor.*": r"__cxx_global_array_dtor",
    "__tcf_*": r"__tcf_\d+",
    "_MergedGlobals.*": r"_MergedGlobals",
    "constinit.*": r"constinit|ref\.tmp",
    "compoundliteral.*": r"\.compoundliteral|__compound_literal|C(?=\.\d)",
    "vtable.*": r"vtable(?=\.[0-9a-zA-Z]{1,3}(?:\.llvm\.|$))\.\w+",
    "omp_outlined.*": r"\.omp_outlined\.(?:_debug__)?|\.omp_task_entry\.",
    "__UNIQUE_ID_*": r"__UNIQUE_ID_\w+",
    "*..stmp_*": r"[^.]+(?:\.[^.]+)*\.\.stmp_\d+",
    "*::dtor$*": r"`.*'::(?:dtor|catch|fin|filt)\$\d+",
    "$f*": r"\$[fi](?:32|64|128)\.[0-9a-f]+|__(?:real|xmm|ymm|zmm)@[0-9a-f]+",
}
_LABEL_POOLS = {".LCPI*": r"(?:\.L|l|L)CPI\d+_\d+", ".LC*": r"\.LC\d+", ".LJTI*": r"(?:\.L|l|L)JTI\d+_\d+"}
POOL_NAMES = frozenset([*_POOLS, *_LABEL_POOLS, UNNAMED])

_PIECE = r"cold|warm|localalias|\d+|(?:llvm|__uniq|part|isra|constprop|lto_priv|specialized)\.\d+"
_PRIVATE_PREFIX = r"(?:\.L|[lL]_|_)?"
_POOL = re.compile(
    "(?:{}(?:{})|{})(?:\\.(?:{}))*".format(
        _PRIVATE_PREFIX,
        "|".join(f"({rule})" for rule in _POOLS.values()),
        "|".join(f"({rule})" for rule in _LABEL_POOLS.values()),
        _PIECE,
    ),
    re.DOTALL,
)
_POOL_BY_GROUP = ["", *_POOLS, *_LABEL_POOLS]

# On Windows, a function's cleanups and handlers are symbols of their own, with its name inside theirs.
FUNCLET_PREFIXES = ("?dtor$", "?catch$")
_FUNCLET = re.compile(r"\?\w+\$\d+@\?0\?(.+)@4HA", re.ASCII)

_BARE_SUFFIXES = frozenset(["cold", "warm", "localalias"])
_NUMBERED_SUFFIXES = frozenset(["llvm", "__uniq", "part", "isra", "constprop", "lto_priv", "specialized"])
# In Go a dot joins a package to a name, so `main.cold` and `main.init.1` are functions of their own.
_SUFFIXES_OF_C_IN_GO = (".part.", ".isra.", ".constprop.")

_LAMBDA_HINT = re.compile(r"\$_?\d|Ul|Ut\d*_|_block_invoke|\.func\d|\.(?:go|defer)wrap\d|<lambda_|lambda at |fU\d*_|NC")
# What comes before a lambda's number, and the number. Each regex starts with its literal text, which is quick to find.
_LAMBDA_NUMBERS = {
    "{closure#": r"\d+",
    "$_": r"\d+",
    "'lambda": r"\d*(?=')",
    "'unnamed": r"\d*(?=')",
    "closure #": r"\d+",
    "<lambda_": "[0-9a-f]+",
    "_block_invoke": r"(?:_\d+)?",
    "lambda at ": r"[^')]*(?=[')])",
    "impl$": r"\d+",
    "closure$": r"\d+",
    "closure_env$": r"\d+",
    ".func": r"\d+",
    ".gowrap": r"\d+",
    ".deferwrap": r"\d+",
}
_LAMBDA_RULES = [
    # Looking for one rare character is ten times quicker than looking for the word.
    (word, min(word, key=lambda each: each not in "$'#.k"), re.escape(word) + number)
    for word, number in _LAMBDA_NUMBERS.items()
]
MANGLED_PREFIXES = ("_Z", "__Z", "_R", "__R")


def stem_rule(names: Sequence[str]) -> Callable[[str], str]:
    """For a binary with these names, the function from a name to its function's name or to one of POOL_NAMES."""
    strip = _strip_in_go if "runtime.main" in names or "_runtime.main" in names else strip_suffixes

    def stem(name: str) -> str:
        if name.startswith(FUNCLET_PREFIXES) and (funclet := _FUNCLET.fullmatch(name)):
            return funclet[1]
        pool = None if name.startswith(MANGLED_PREFIXES) else _POOL.fullmatch(name)
        return _POOL_BY_GROUP[pool.lastindex or 0] if pool else strip(name)

    return stem


def strip_suffixes(name: str) -> str:
    """The function that a piece or a clone came from: `f` for `f.part.0.llvm.123.cold`."""
    end = len(name)
    while (dot := name.rfind(".", 1, end)) > 0:
        suffix = name[dot + 1 : end]
        if suffix in _BARE_SUFFIXES:
            end = dot
        elif suffix.isdigit() and suffix.isascii():
            before = name.rfind(".", 1, dot)
            end = before if before > 0 and name[before + 1 : dot] in _NUMBERED_SUFFIXES else dot
        else:
            break
    return name[:end]


def _strip_in_go(name: str) -> str:
    stem = strip_suffixes(name)
    return stem if name.startswith(MANGLED_PREFIXES) or name[len(stem) :].startswith(_SUFFIXES_OF_C_IN_GO) else name


def may_hold_lambda(stem: str) -> bool:
    """A quick test on the mangled name. It errs towards yes."""
    return _LAMBDA_HINT.search(stem) is not None


def without_lambda_numbers(demangled: str) -> str:
    """Puts `*` for each number, so the result still works as a pattern."""
    for word, character, rule in _LAMBDA_RULES:
        if character in demangled and word in demangled:
            demangled = re.sub(rule, word + "*", demangled)
    return demangled


def all_without_lambda_numbers(demangled: list[str]) -> list[str]:
    """The same for many names, in one pass over them all."""
    texts = without_lambda_numbers("\0".join(demangled)).split("\0")
    return texts if len(texts) == len(demangled) else list(map(without_lambda_numbers, demangled))


def without_version(stem: str) -> str:
    """Drops an ELF symbol's default version, `@@LIB_1.2`. In an MSVC name, `@@` is part of the mangling."""
    return stem.partition("@@")[0] if "@@" in stem and not stem.startswith("?") else stem
