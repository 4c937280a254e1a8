"""Which changes of name leave what a linker learns from an object the same."""

from collections.abc import Iterator, Sequence

from sizediff.formats.linking import Global, Linkage


class Renames:
    """The new names of global symbols. A name that both builds know, even as a reference, must keep its meaning."""

    def __init__(self, members: Sequence[tuple[Linkage, Linkage]]) -> None:
        known = [{name for pair in members for name in pair[side].globals} for side in (0, 1)]
        self._new_names: dict[str, str] = {}
        taken: set[str] = set()
        for pair in members:
            for was, now in _defined_in_step(pair, known):
                if was not in self._new_names and now not in taken:
                    self._new_names[was] = now
                    taken.add(now)

    def __getitem__(self, name: str) -> str:
        return self._new_names.get(name, name)

    def relinked(self, old: Linkage, new: Linkage, partners: dict[int, int]) -> Iterator[str]:
        """The names that link differently. `partners` pairs the sections that are part of the program."""
        before = {self[name]: each for name, each in _placed(old, partners)}
        after = dict(_placed(new, {each: each for each in partners.values()}))
        return (name for name in before | after if before.get(name) != after.get(name))


def _placed(linkage: Linkage, numbers: dict[int, int]) -> Iterator[tuple[str, Global]]:
    for name, each in linkage.globals.items():
        if each.section is None:
            yield name, each
        elif each.section in numbers:
            yield name, each._replace(section=numbers[each.section])


def _defined_in_step(pair: tuple[Linkage, Linkage], known: list[set[str]]) -> Iterator[tuple[str, str]]:
    """Pairs, in the order of their places, the definitions whose names only one build knows."""
    lone = [
        sorted(
            (each.section, each.value, str(each.traits), name)
            for name, each in side.globals.items()
            if each.section is not None and name not in others
        )
        for side, others in zip(pair, known[::-1], strict=True)
    ]
    return ((was[-1], now[-1]) for was, now in zip(*lone, strict=False))
