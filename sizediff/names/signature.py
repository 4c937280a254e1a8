"""Splits a demangled name into its scopes, its own name and its parameters."""

import re
from typing import NamedTuple


class Signature(NamedTuple):
    """`int a::B<int>::f<char>(long) const` has the path `a`, `B<int>`, `f<char>` and the tail `(long) const`."""

    path: tuple[str, ...]
    tail: str = ""
    separator: str = "::"

    @property
    def qualified(self) -> str:
        """Without return type and parameters: `a::B<int>::f<char>`."""
        return self.separator.join(self.path)

    @property
    def bare_path(self) -> tuple[str, ...]:
        return tuple(map(without_arguments, self.path))

    @property
    def template(self) -> str:
        """Without template arguments too: `a::B::f`."""
        return self.separator.join(self.bare_path)

    @property
    def unqualified(self) -> str:
        return without_arguments(self.path[-1])

    @property
    def scopes(self) -> tuple[str, ...]:
        """The enclosing namespaces and classes. A Rust method lies under the type that it is implemented for."""
        if self.separator == ".":
            return self.bare_path[:-1]
        # What is local to a function lies where that function does.
        for depth, component in enumerate(self.path):
            if component.startswith("{"):
                return _scopes_of(self.path[: max(depth - 1, 0)])
            if component[0:1] not in "(<" and _FUNCTION_SCOPE.search(component):
                return _scopes_of(self.path[:depth])
        return _scopes_of(self.path[:-1])


_OPERATOR = (
    r"(?<![\w$])operator(?![\w$])(?: ?(?:new|delete)(?:\[\])?(?!\w)| ?co_await|\"\" ?\w+|\(\)|\[\]|<=>|->\*?"
    r"|<<=|<<(?![\w:(]|'lambda)|>>=?|&&|\|\||\+\+|--|[-+*/%^&|!=<>]=?|[~,]| )"
)
_TOKEN = re.compile(rf"{_OPERATOR}|\(anonymous namespace\)|::|->| [<>]{{1,2}}=? |[<>()\[\]{{}} `']")
_BRACKET = re.compile(rf"{_OPERATOR}|->| [<>]{{1,2}}=? |[<>()\[\]{{}}]")
_SPECIAL = re.compile(
    r"(?:construction vtable|vtable|VTT|typeinfo(?: name)?|guard variable|reference temporary(?: #\d+)?"
    r"|thread-local \w+ routine|TLS \w+ function|template parameter object) for "
    r"|(?:non-virtual|virtual|covariant return) thunk to |invocation function for block in "
    r"|(?:non-)?transaction clone for "
)
_QUALIFIERS = re.compile(r"(?: ?(?:const|volatile|restrict|noexcept|__ptr64|&&|&)(?!\w))*")
_DECLARATOR = re.compile(r"\((?:__\w+ ?)?(?:[\w:<>, ]{1,200}::)?[*&]+(?: ?const)? ?(?=[A-Za-z_(])")
_SIMPLE_FUNCTION = re.compile(r"((?:\(anonymous namespace\)::|\w+::)*~?\w+)(\([^()]*\)(?: const)?)?")
_GO_OR_SWIFT = re.compile(r"[\w$/%~.-]+\.(?:\(\*?[^()]*\)|[\w$])")
_SWIFT_DESCRIPTION = re.compile(r"(?:[\w@#-]+ )+(?=[\w$]+\.[\w$(])")
_OBJECTIVE_C = re.compile(r"[-+]\[(\S+) (\S+)\]")
_ABI_TAG = re.compile(r"\[abi:\w+\]")
_RUST_TYPE_PREFIX = re.compile(r"(?:&mut |&|\*const |\*mut |dyn )*")
_FUNCTION_SCOPE = re.compile(r"\)(?: const| volatile| &&?)*$")
_MAX_DEPTH = 16


def split(name: str) -> Signature:
    if (simple := _SIMPLE_FUNCTION.fullmatch(name)) and not simple[1].endswith("operator"):
        return Signature(tuple(simple[1].split("::")), simple[2] or "")
    if method := _OBJECTIVE_C.match(name):
        return Signature((method[1], method[2]))
    if "::" not in name:
        start = description.end() if (description := _SWIFT_DESCRIPTION.match(name)) else 0
        if _GO_OR_SWIFT.match(name, start) and not name.endswith("*"):
            return _split_at_dots(name[start:])
        if name.startswith("["):
            return Signature((name,))
    start = 0
    while special := _SPECIAL.match(name, start):
        start = special.end()
    return _split_at_colons(name, start)


def unqualified(name: str) -> str:
    """The same as `split(name).unqualified`, with a short cut for the tens of thousands of rows of a Rust diff."""
    end = len(name)
    if name.endswith(">"):
        end = name.find("::<")
        while end > 0 and name.count("<", 0, end) != name.count(">", 0, end) - name.count("->", 0, end):
            end = name.find("::<", end + 3)
        if end < 0 or (name.find(">::", end) >= 0 and _closing(name, end + 2) != len(name)):
            return split(name).unqualified
    last = name[name.rfind("::", 0, end) + 2 : end] if "::" in name else ""
    return last if last.isidentifier() or (last.startswith("{") and last.endswith("}")) else split(name).unqualified


def _split_at_colons(name: str, start: int) -> Signature:
    path: list[str] = []
    position = start
    converting = False  # inside `operator some::type`
    while token := _TOKEN.search(name, position):
        text, at, position = token[0], token.start(), token.end()
        if text == "::":
            if not converting:
                path.append(name[start:at])
                start = position
        elif text == " ":
            if not converting and not name.startswith("<", position):  # what came before was the return type
                path, start = [], position
                while name.startswith(("*", "&"), start):
                    start = position = start + 1
        elif text == "operator ":
            converting = True
        elif text in "`'":
            position = _closing_quote(name, at)
        elif text in "<[{":
            position = _closing(name, at)
            if text == "<" and at == start and path and not name.startswith(("<impl ", "<lambda_", "<unnamed"), at):
                start -= len(path.pop()) + 2  # Rust's `f::<T>`
        elif text == "(":
            if at == start and (declarator := _DECLARATOR.match(name, at)):  # `void (*f(int))(char)`
                start = position = declarator.end()
                continue
            position = _closing(name, at)
            qualifiers = _QUALIFIERS.match(name, position)
            end = qualifiers.end() if qualifiers else position
            if name.startswith("::", end):  # a function that something local is declared in
                position, converting = end, False
            elif at > start and not name.endswith("decltype", 0, at):
                rest = name[end:]
                return Signature((*path, name[start:at]), name[at:end] + ("" if rest.startswith(")") else rest))
    return Signature((*path, name[start:] or name))


def _split_at_dots(name: str) -> Signature:
    path: list[str] = []
    start = 0
    # A Go package's path may hold dots, but only before its last slash.
    position = re.split(r"[\[( ]", name, maxsplit=1)[0].rfind("/") + 1
    while position < len(name):
        character = name[position]
        if character == " " or (character == "(" and position > start):
            break
        if character in "(<[":
            position = _closing(name, position)
            continue
        if character == "." and position > start:
            path.append(name[start:position])
            start = position + 1
        position += 1
    return Signature((*path, name[start:position]), name[position:], ".")


def _closing(name: str, opening: int) -> int:
    """The index after the bracket that closes the one at `opening`. Within parentheses, `<` may be an operator."""
    angles = others = 0
    for token in _BRACKET.finditer(name, opening):
        text = token[0]
        if text in "([{":
            others += 1
        elif text in ")]}":
            others -= 1
        elif not others and text in "<>":
            angles += 1 if text == "<" else -1
        if angles <= 0 and others <= 0:
            return token.end()
    return len(name)


def _closing_quote(name: str, opening: int) -> int:
    """LLVM writes 'lambda'; MSVC writes `anonymous namespace', and nests those."""
    depth = 1
    for index in range(opening + 1, len(name)):
        depth += (name[index] == "`") - (name[index] == "'")
        if not depth:
            return index + 1
    return opening + 1


def without_arguments(component: str) -> str:
    """One component of a path without its template arguments, its ABI tags and a local scope's parameters."""
    if component.isidentifier():
        return component
    component = _ABI_TAG.sub("", component)
    if component.startswith("<"):
        return _impl_without_arguments(component)
    for token in _TOKEN.finditer(component):
        text, at = token[0], token.start()
        if text == "operator " or (text in "`{(" and not at):
            break
        if text in "<([" and at:
            return component[:at].removesuffix("::").rstrip()
    return component


def _impl_without_arguments(component: str) -> str:
    """`<Vec<T> as Extend<T>>` becomes `<Vec as Extend>`."""
    kept, position = [], 0
    while (at := component.find("<", position + (not position))) > 0:
        if component[at - 1].isalnum():
            kept.append(component[position:at])
            position = _closing(component, at)
        else:
            kept.append(component[position : at + 1])
            position = at + 1
    return "".join(kept) + component[position:]


def _scopes_of(path: tuple[str, ...]) -> tuple[str, ...]:
    for _ in range(_MAX_DEPTH):
        if not path or not path[0].startswith("<") or path[0].startswith("<lambda_"):
            break
        implementor, _, trait = _impl_without_arguments(path[0])[1:-1].rpartition(" as ")
        implementor = _RUST_TYPE_PREFIX.sub("", implementor or trait, 1)
        # A primitive, a tuple or a slice is in no module, so its methods go under the trait's.
        owner = implementor if implementor[:1].isalpha() and "::" in implementor and " " not in implementor else trait
        path = (*_split_at_colons(owner, 0).path, *path[1:]) if "::" in owner else (owner, *path[1:])
    return tuple(map(without_arguments, path))
