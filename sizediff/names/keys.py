"""What a name is matched by when the two builds spell it differently."""

from sizediff.names.demangle import demangle
from sizediff.names.unstable import without_lambda_numbers, without_version


def match_key(stem: str, prefix: str = "") -> str:
    """A stem, demangled, without what changes on its own: a symbol version, hashes, the numbers of lambdas."""
    return without_lambda_numbers(demangle(without_version(stem), prefix))
