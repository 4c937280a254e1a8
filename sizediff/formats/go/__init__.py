"""What Go's linker leaves in a program of any format."""

import re
from collections.abc import Sequence

from sizediff.model.binary import Section


def is_in(toolchain: Sequence[str]) -> bool:
    return any(re.match(r"(?:devel )?go\d", tool) for tool in toolchain)


def is_function_table(section: Section) -> bool:
    """In PE it has no section of its own."""
    return section.name.endswith("gopclntab")
