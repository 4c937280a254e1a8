"""What every format's opened file answers. Nothing outside formats/ asks which format it has."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple, Protocol

from sizediff.errors import InputError
from sizediff.formats.declared import Declared
from sizediff.formats.linking import Headers, Linkage
from sizediff.formats.relocations import Fixups, Listed, Relocation
from sizediff.formats.source import ByteOrder, Source
from sizediff.formats.tables import Tables
from sizediff.model.binary import Section
from sizediff.model.columns import Column
from sizediff.model.names import Names

Kind = Literal["linked", "object", "debug"]

# What starts at a code mark, as in the names of ELF's mapping symbols.
ARM, THUMB, DATA, CODE = "a", "t", "d", "x"
# By section: offsets in order, each with what starts there.
Marks = dict[int, list[tuple[int, str]]]


class Conventions(NamedTuple):
    """How a format's linkers and assemblers differ from the others'."""

    unmarked_code: str = THUMB  # what 32-bit ARM code is where no mark says
    versioned_names: bool = False  # an `@` in a name starts its version
    stubs_among_code: bool = False  # a linker's stubs have no section of their own, and no names
    addends_in_branches: bool = False  # an ARM branch holds its relocation's addend as its distance
    numbered_targets: bool = False  # code names its targets by their places in a list, even in an object
    names_segments: bool = False  # a data symbol that starts with a dot stands for a whole segment


class DebugSections(NamedTuple):
    find: Callable[[str], Source | None]  # by the name after `.debug_`; decompressed and relocated
    addresses: list[int]  # of the described sections, as the debug info counts them


class MappedObject(NamedTuple):
    """An object that has the DWARF for some of a linked file's symbols."""

    path: str
    member: str | None  # if `path` is an archive
    modified: int  # when it was linked, the time of its last change; or 0
    names: Names
    addresses: Column  # in the linked file
    sizes: Column  # 0 for a variable


class Reader(Protocol):
    """One object or linked file: no archive, and no universal file. Sections go by their index in its own table.

    Each answer is read when it is asked for, so the source must stay open. A default says that the format has none.
    """

    source: Source
    order: ByteOrder
    pointer_size: int
    conventions: Conventions = Conventions()

    @property
    @abstractmethod
    def kind(self) -> Kind | None:
        """None for what is no build's output, such as a core dump."""

    @abstractmethod
    def declare(self) -> Declared:
        """Its sections, symbols and toolchain."""

    def declare_with_debug_file(self, given: str | None) -> Declared:
        """The same, with what its separate debug file adds: the one given, or else one that is found."""
        if given:
            raise takes_no_debug_file(self.source, given)
        return self.declare()

    @property
    def has_addresses(self) -> bool:
        """Whether its sections lie in one address space, as a linker left them."""
        return self.kind != "object"

    @property
    def base(self) -> int:
        """What offsets into the whole image count from."""
        return 0

    @property
    def anchor(self) -> int:
        """What a compiler may count distances from: a PE image's start, or an ELF file's GOT. Otherwise 0."""
        return 0

    @property
    def has_absolute_code(self) -> bool:
        """Whether a plain number in its code can be an address."""
        return self.kind != "object" and self.pointer_size == 4

    @property
    def global_pointer(self) -> int | None:
        """RISC-V's `gp`."""
        return None

    def relocations(self, section: int) -> list[Relocation]:
        """What a linker is to fill into one section of an object."""
        return []

    def fixups(self) -> Fixups:
        """What a loader is to fill into a linked file."""
        return Fixups(complete=True)

    def listed_references(self) -> Iterable[Listed]:
        """With `numbered_targets`, all that its code and data refer to."""
        return ()

    def read_tables(self, tables: Tables, addresses: Sequence[int]) -> None:
        """Hands over its unwind and linking entries and its roots, with its sections taken to lie at `addresses`."""
        return

    def code_marks(self) -> Marks:
        """Where code changes between ARM, Thumb and data."""
        return {}

    @abstractmethod
    def headers(self) -> Headers:
        """All that decides how it runs, besides its loaded sections. What is left out here, --identical passes."""

    def linkage(self) -> Linkage:
        """What a linker learns from an object, besides its bytes and relocations."""
        return Linkage()

    def debug_sections(self, described: Sequence[Section]) -> DebugSections:
        """Its DWARF. `described` are its own sections or, for a debug file, the program's."""
        return DebugSections(lambda _: None, [section.address for section in described])

    def debug_map(self) -> list[MappedObject]:
        """Where a linker left the DWARF in its inputs."""
        return []


def takes_no_debug_file(source: Source, given: str) -> InputError:
    return InputError(source.path, f"is of a kind that keeps no symbols in a separate file; leave out {given}")
