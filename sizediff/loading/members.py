"""Which of a binary's sections belong to which of its objects."""

from sizediff.model.binary import Binary


def member_sections(binary: Binary) -> dict[int, range]:
    """For each member, its indexes in `binary.sections`. They are in the order of its own table."""
    first: dict[int, int] = {}
    ranges = {}
    for index, section in enumerate(binary.sections):
        ranges[section.member] = range(first.setdefault(section.member, index), index + 1)
    return ranges
