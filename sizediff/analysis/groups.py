"""Sums rows by where they belong, to show where a long tail sits."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection

from sizediff.model.binary import Binary
from sizediff.model.diff import Change, Group
from sizediff.model.suite import SuiteRow
from sizediff.names.demangle import demangle_all
from sizediff.names.signature import ABI_TAG, split, unqualified
from sizediff.names.stems import find_stems

UNPLACED = "[unplaced]"
GLOBAL_SCOPE = "[global]"


def namespace_path(row: Change | SuiteRow) -> tuple[str, ...]:
    """The scopes around a row, outermost first."""
    return (UNPLACED,) if row.pooled else split(row.plain_name).scopes or (GLOBAL_SCOPE,)


def _namespace(row: Change) -> str | None:
    if row.pooled:
        return None
    signature = split(row.plain_name)
    scopes = signature.scopes
    if signature.separator == ".":
        scopes = scopes[:1]  # Go's package, Swift's module
    return "::".join(scopes) or GLOBAL_SCOPE


def template_of(name: str) -> str | None:
    """The template or generic that a demangled name is an instance of."""
    if "<" not in name and "[" not in name:
        return None
    signature = split(name)
    for component, bare in zip(signature.path, signature.bare_path, strict=True):
        # A local scope's parameters and an ABI tag are cut off too, but make no template.
        cut = ABI_TAG.sub("", component).removeprefix(bare).lstrip()
        if cut.startswith(("<", "::<", "[")):
            return signature.template
    return None


def _file(row: Change) -> str | None:
    binary, index = row.lead
    units = binary.symbols.unit
    if row.pooled or units is None or units[index] < 0:
        return row.file
    return binary.symbols.files[int(units[index])]


_PLACES: dict[str, Callable[[Change], str | None]] = {
    "namespace": _namespace,
    "template": lambda row: None if row.pooled else template_of(row.plain_name),
    "file": _file,
    "member": lambda row: row.member,
    "section": lambda row: row.section,
}
GROUPINGS = tuple(_PLACES)


def group_rows(rows: list[Change], by: str, old: Binary, new: Binary) -> list[Group]:
    members = defaultdict(list)
    for row in rows:
        members[_PLACES[by](row) or UNPLACED].append(row)
    groups = [
        Group(
            name,
            sum(row.old for row in group),
            sum(row.new for row in group),
            len(group),
            sum(row.status != "added" for row in group),
            sum(row.status != "removed" for row in group),
        )
        for name, group in members.items()
    ]
    if by == "template":
        before, after = (count_instances(binary, members.keys() - {UNPLACED}) for binary in (old, new))
        for group in groups:
            if group.name != UNPLACED:
                group.old_count, group.new_count = before[group.name], after[group.name]
    return sorted(groups, key=lambda group: (-group.delta, group.name))


def count_instances(binary: Binary, templates: Collection[str]) -> Counter[str]:
    """How many instances of each template the whole binary has, unchanged ones included."""
    own_names = {unqualified(template) for template in templates}
    counts: Counter[str] = Counter()
    for part in binary.parts:
        candidates = set(find_stems(part.symbols.names).parts)
        # A mangled name spells out its identifier, except that of an operator or a constructor.
        if len(own_names) <= 32 and all(
            name.isidentifier() and not name.startswith(("basic_", "allocator")) for name in own_names
        ):
            candidates = {stem for name in own_names for stem in candidates if name in stem}
        names = set(demangle_all(list(candidates), part.name_prefix))
        instances = (name for name in names if ("<" in name or "[" in name) and unqualified(name) in own_names)
        counts.update(template for template in map(template_of, instances) if template and template in templates)
    return counts
