"""What Go's linker leaves in a program of any format."""

import re
from collections.abc import Sequence


def is_in(toolchain: Sequence[str]) -> bool:
    return any(re.match(r"(?:devel )?go\d", tool) for tool in toolchain)
