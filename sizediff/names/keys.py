"""What a name is matched by when the two builds spell it differently."""

from sizediff.names.demangle import demangle, demangle_all
from sizediff.names.unstable import all_without_lambda_numbers, without_lambda_numbers, without_version


def match_key(stem: str, prefix: str = "") -> str:
    """A stem, demangled, without what changes on its own: a symbol version, hashes, the numbers of lambdas."""
    return without_lambda_numbers(demangle(without_version(stem), prefix))


def match_keys(stems: list[str], prefix: str = "") -> list[str]:
    """The same for many, and quicker."""
    unversioned = [without_version(stem) if "@" in stem else stem for stem in stems]
    return all_without_lambda_numbers(demangle_all(unversioned, prefix))
