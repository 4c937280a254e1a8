"""The ledger of causes, for any report that shows one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from sizediff.model.causes import Cause, Causes, Omitted
from sizediff.report.data import Json, add_omitted
from sizediff.report.document import Heading, Line, Name, Row, Table, first_and_rest, joined, plural, signed
from sizediff.report.sentences import quoted
from sizediff.report.spoken import told_apart

CSV_HEADER = ("kind", "name", "delta", "functions", "evidence", "sentence", "image", "ram")

# A cause gets a sentence until these make up this share of all that came or went, unless it is noise.
_ENOUGH = 0.95
_LEAST_BYTES, _LEAST_OF_LARGEST = 8, 0.02
_MAX_CHAIN, _MAX_STRINGS = 6, 3
_LEAST_UNEXPLAINED_SAID = 0.02


def leading(causes: Sequence[Cause], top: int, total: str | None = None) -> list[Cause]:
    """The few that make up most of the change in a total, or in either, largest first. For 0, all."""

    def weight(cause: Cause) -> int:
        return abs(getattr(cause, total)) if total else cause.weight

    if not top:
        return [cause for cause in causes if weight(cause) or not total]
    ordered = sorted(filter(weight, causes), key=lambda cause: -weight(cause))
    left = _ENOUGH * sum(map(weight, ordered))
    chosen: list[Cause] = []
    for cause in ordered[:top]:
        if chosen and (left <= 0 or weight(cause) < max(_LEAST_BYTES, _LEAST_OF_LARGEST * weight(chosen[0]))):
            break
        chosen.append(cause)
        left -= weight(cause)
    return chosen


def sentence_spans(cause: Cause) -> list[str]:
    return [Name(word) if number % 2 else word for number, word in enumerate(cause.words)]


def evidence_lines(cause: Cause) -> Iterator[Line]:
    """What the sentence has no room for: the chain, or the largest strings."""
    if len(cause.chain) > 3:
        spoken = told_apart(cause.chain)
        links: list[str] = [Name(spoken[name]) for name in cause.chain]
        if len(links) > _MAX_CHAIN:
            links[_MAX_CHAIN - 2 : -1] = ["…"]
        yield Line(joined(([link] for link in links), " → "), "quiet", 2)
    strings = dict.fromkeys(map(quoted, cause.strings[:_MAX_STRINGS] if len(cause.strings) > 1 else ()))
    yield from (Line([text], "quiet", 2) for text in strings if text not in cause.words)


def cause_lines(causes: Sequence[Cause], shown: Sequence[Cause]) -> Iterator[Line]:
    """A sentence for each that is shown, then one line for the rest."""
    for cause in shown:
        yield Line([f"{cause.kind}: ", *sentence_spans(cause)], indent=1)
        yield from evidence_lines(cause)
    seen = set(shown)
    if rest := [cause for cause in causes if cause not in seen]:
        yield smaller_line(Omitted().plus(rest))


def smaller_line(rest: Omitted) -> Line:
    in_ram = f", and {signed(rest.ram)} of RAM" if rest.ram else ""
    figures = f"{signed(rest.image)} {'byte' if abs(rest.image) == 1 else 'bytes'}{in_ram}"
    return Line([f"... {plural(rest.number, 'smaller cause')}: {figures}."], "quiet", 1)


def unexplained_line(ledger: Causes) -> Line | None:
    if ledger.unexplained_share < _LEAST_UNEXPLAINED_SAID:
        return None
    advice = " Debug info would shrink that: build both with -g1." if ledger.lacks_debug_info else ""
    return Line(
        [f"Of all the bytes that came or went, {ledger.unexplained_share:.0%} are unexplained.{advice}"], "quiet"
    )


def kinds_table(causes: Sequence[Cause]) -> Table:
    by_kind = defaultdict(list)
    for cause in causes:
        by_kind[cause.kind].append(cause)
    sums = [
        (sum(each.image for each in own), sum(each.ram for each in own), len(own), kind)
        for kind, own in by_kind.items()
    ]
    rows = [Row((image, ram, count), kind) for image, ram, count, kind in sorted(sums, key=lambda each: -abs(each[0]))]
    columns = Heading("image", "change"), Heading("ram", "change"), Heading("causes")
    return Table("All causes, by kind", columns, rows, own_names=True)


def add_causes(body: Json, causes: Sequence[Cause], top: int) -> None:
    """Adds the first `top`, or all for 0, and sums the rest under "omitted"."""
    shown, rest = first_and_rest(causes, top)
    body["causes"] = list(map(cause_json, shown))
    add_omitted(body, omitted_json(Omitted().plus(rest)))


def omitted_json(rest: Omitted) -> Json:
    sums = {"count": rest.number, "delta": rest.delta, "image": rest.image, "ram": rest.ram}
    return {"causes": sums} if rest.number else {}


def cause_json(cause: Cause) -> Json:
    body = {key: getattr(cause, key) for key in CSV_HEADER}
    return body | {"chain": list(cause.chain), "source": cause.source._asdict() if cause.source else None}


def csv_rows(causes: Sequence[Cause]) -> Iterator[Sequence[object]]:
    yield CSV_HEADER
    for cause in causes:
        yield [getattr(cause, key) for key in CSV_HEADER]
