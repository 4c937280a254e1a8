"""Words each cause as a colleague would. What rests on weak evidence is worded as evidence."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from sizediff.model.causes import THE_REST, Cause, Counts, Inlining, Literals, Move, OwnLines, Reference, Unknown
from sizediff.model.facts import How, RootKind
from sizediff.names.signature import split
from sizediff.report.document import Name, plural

_LONGEST_FULL_NAME, _LONGEST_QUOTE = 60, 60
# Unused bytes are worth a mention from this share of a cause.
_LEAST_UNUSED_SHARE = 0.02

Spans = list[str]
Namer = Callable[[str], Name]


def brief(name: str) -> Name:
    """A function's name as one would say it: without parameters, and without long template arguments."""
    if name.isidentifier():
        return Name(name)
    signature = split(name)
    if not signature.path[-1] or name.startswith(("[", "-[", "+[", ".")) or " thunk to " in name:
        return Name(name)
    lead = name[: name.find(signature.path[0])]
    short = signature.qualified if len(signature.qualified) <= _LONGEST_FULL_NAME else signature.template
    return Name(lead + short if lead.endswith(" for ") else short)


def quoted(text: str) -> Name:
    return Name(f'"{text[:_LONGEST_QUOTE]}{"…" if len(text) > _LONGEST_QUOTE else ""}"')


def word_causes(causes: Sequence[Cause]) -> None:
    """Where two would read the same, as overloads and statics can, their names grow until they don't."""
    pending = causes
    for style in (_in_brief, _in_full, _with_place):
        alike = defaultdict(list)
        for cause in pending:
            clause = _clause(cause, style(cause))
            cause.words = _alternating([*clause, _cost(cause)])
            alike[tuple(clause)].append(cause)
        pending = [cause for group in alike.values() if len(group) > 1 for cause in group]


def _in_brief(cause: Cause) -> Namer:
    """`DataLayout` may well call another `DataLayout`, which only their whole names can show."""
    names = {cause.name, *cause.chain[:3]}
    return brief if len(names) == 1 or len(set(map(brief, names))) == len(names) else Name


def _in_full(cause: Cause) -> Namer:
    return Name


def _with_place(cause: Cause) -> Namer:
    place = cause.place or cause.source
    return lambda name: Name(f"{name} ({place})" if place and name == cause.name else name)


def _alternating(spans: Spans) -> list[str]:
    words = [""]
    for span in spans:
        if isinstance(span, Name):
            words += [str(span), ""]
        else:
            words[-1] += span
    return words


def _cost(cause: Cause) -> str:
    if not cause.ram:
        return f": {_bytes(cause.image)}."
    return f": {_bytes(cause.image)}, and {cause.ram:+,} of RAM." if cause.image else f": {_bytes(cause.ram)} of RAM."


def _bytes(delta: int) -> str:
    return f"{delta:+,} {'byte' if abs(delta) == 1 else 'bytes'}" if delta else "no net change"


def _clause(cause: Cause, say: Namer) -> Spans:
    name = say(cause.name)
    match cause.detail:
        case Inlining() as inlining:
            return [name, _inlining(cause, inlining)]
        case OwnLines() as lines:
            return [name, *_own_lines(cause, lines, say)]
        case Counts(old, new):
            return [name, _counted(cause.kind, old, new)]
        case Move(old, new):
            return [name, " moved from ", Name(old), " to ", Name(new)]
        case Literals() as literals:
            return _literals(cause, literals, name)
        case Reference() as reference:
            return _reference(cause, reference, say)
        case Unknown() as unknown:
            return _unknown(cause, unknown, name)
    if cause.kind == "padding":
        return [f"Alignment takes {'more' if cause.grew else 'less'} room"]
    return [
        name,
        f" hold {'more' if cause.kind == 'outlined' else 'less'} of the code that the outliner found repeated",
    ]


def _inlining(cause: Cause, inlining: Inlining) -> str:
    (old, new), functions = inlining.counts, plural(cause.functions, "function")
    sites, is_inlined = abs(new - old), cause.kind == "inlined"
    if cause.evidence == "calls":
        how = f"{'looks' if is_inlined else 'no longer looks'} inlined in {functions} (calls {new:,} → {old:,})"
    elif not sites:
        how = f"is inlined at other sites than before, in {functions}"
    elif inlining.body:
        how = f"is now {'inlined' if is_inlined else 'called, not inlined,'} at {plural(sites, 'site')} in {functions}"
    else:
        how = f"is inlined at {plural(sites, 'more site' if is_inlined else 'fewer site')}, in {functions}"
    if not inlining.body:
        return f" {how}"
    body = (
        f"its own {-inlining.body:,} bytes are gone" if inlining.body < 0 else f"its own copy takes {inlining.body:,}"
    )
    return f" {how}, and {body}"


def _own_lines(cause: Cause, lines: OwnLines, say: Namer) -> Spans:
    where = f"{plural(lines.sites, 'site')} in {plural(cause.functions, 'function')}"
    if lines.is_lone:
        return [f" is new code, inlined at {where}" if cause.grew else f" is gone, and was inlined at {where}"]
    spans = [f" has {'more' if cause.grew else 'less'} code from its own lines"]
    if lines.helper:
        spans += [f", mostly {'by now using' if cause.grew else 'by no longer using'} ", say(lines.helper)]
    return [*spans, f", counting {where} where it is inlined"] if lines.sites else spans


def _counted(kind: str, old: int, new: int) -> str:
    if kind == "own-data":
        return f" {'grew' if new > old else 'shrank'} from {old:,} to {plural(new, 'byte')}"
    count = plural(new, "instance") if kind == "instantiated" else plural(new, "copy", "copies")
    if old == new:
        return f" still has {count}, but {'another' if new == 1 else 'others'} than before"
    return f" has {count}, {'up' if new > old else 'down'} from {old:,}"


def _literals(cause: Cause, literals: Literals, name: Name) -> Spans:
    what = "strings" if literals.text == literals.bytes else "strings and constants"
    others = f" and {literals.users - 1:,} more" if literals.users > 1 else ""
    spans = [f"The {what if literals.text else 'constants and jump tables'} of ", name]
    spans.append(f"{others} {'grew' if cause.grew else 'shrank'}")
    if literals.prefix:
        count = f"{literals.prefixed:,} new ones start" if cause.grew else f"{literals.prefixed:,} that went started"
        return [*spans, f", and {count} with ", quoted(literals.prefix)]
    if cause.strings and 2 * abs(literals.text) > abs(literals.bytes):
        return [*spans, ", most of all by ", quoted(cause.strings[0])]
    return spans


_VERBS = {How.CALL: "call", How.JUMP: "call", How.POINTER: "point"}
_ROOTS = {
    RootKind.ENTRY: "entry point",
    RootKind.VECTOR: "vector table",
    RootKind.EXPORT: "export",
    RootKind.INITIALISER: "initialiser",
}


def _reference(cause: Cause, reference: Reference, say: Namer) -> Spans:
    came, name = cause.kind == "pulled-in", say(cause.name)
    if not reference.things and isinstance(reference.how, RootKind):
        return [name, " is now exported" if came else " is no longer exported"]
    onward = cause.chain[cause.chain.index(reference.first) + 1 :] if reference.first in cause.chain else ()
    if reference.sharers:
        spans = _shared(reference, name, came, say)
    elif isinstance(reference.how, RootKind):
        spans = [name, f" is a new {_ROOTS[reference.how]}" if came else f" is gone as an {_ROOTS[reference.how]}"]
    else:
        verb = _VERBS.get(reference.how, "use")
        spans = [name, f" {'now' if came else 'no longer'} {verb}s{' to' if verb == 'point' else ''} "]
        spans.append(say(reference.first) if reference.first else "nameless data")
    if reference.instead_of:
        spans += [" in place of " if came else " but ", say(reference.instead_of)]
    if onward and not reference.sharers:
        spans += [", which brings in " if came else ", which lets go of ", say(onward[0])]
        if reference.things > 2:
            spans.append(" and what it needs" if came else " and what it needed")
    elif reference.things > 1 and not reference.sharers:
        spans.append(f", with {reference.things - 1:,} more that {'came' if came else 'went'} with it")
    elif not reference.sharers and not reference.instead_of and not isinstance(reference.how, RootKind):
        spans.append(", which is new" if came else ", which is gone")
    if reference.unused > _LEAST_UNUSED_SHARE * abs(cause.image):
        spans.append(f" ({plural(reference.unused, 'byte')} of it {'came' if came else 'had come'} along unused)")
    return spans


def _shared(reference: Reference, name: Name, came: bool, say: Namer) -> Spans:
    spans: Spans = [name]
    for number, sharer in enumerate(reference.sharers, 1):
        spans += [" and " if number == len(reference.sharers) and not reference.has_more_sharers else ", ", say(sharer)]
    spans.append(f"{' and others' if reference.has_more_sharers else ''} {'now' if came else 'no longer'} need ")
    spans.append(say(reference.first) if reference.first else "nameless data")
    if reference.things > 1:
        spans.append(f" and {reference.things - 1:,} more")
    return [*spans, ", shared and counted once"]


def _unknown(cause: Cause, unknown: Unknown, name: Name) -> Spans:
    if cause.name == THE_REST:
        return [f"Nothing shows why for {unknown.changes:,} smaller changes"]
    if unknown.status == "added":
        return [name, " is new, and nothing shows what needs it"]
    if unknown.status == "removed":
        return [name, " is gone, and nothing shows what needed it"]
    what = [name] if unknown.status else ["nameless bytes in ", name]
    return ["Nothing shows why ", *what, " grew" if cause.grew else " shrank"]
