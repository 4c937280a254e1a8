"""When a linker map is read, and when its regions count."""

from sizediff.analysis.regions import regions_in_map
from sizediff.loading.link_maps import attach_if_found, require_map
from sizediff.model.binary import Binary, Notice
from sizediff.model.budgets import Config
from sizediff.model.diff import Diff, Region


def read_for_report(old: Binary, new: Binary, by: str | None, has_regions: bool) -> list[Notice]:
    warnings = []
    for binary in _builds(old, new):
        if by == "library":
            require_map(binary, "--by library")
        elif not has_regions:
            warnings += attach_if_found(binary, for_regions=True)
    return warnings


def require_maps_of_libraries(diff: Diff, config: Config) -> None:
    for budget in config.budgets:
        for binary in _builds(diff.old, diff.new) if budget.target == "library" else ():
            require_map(binary, f"the budget {budget.name!r}")


def regions_to_judge(diff: Diff, config: Config) -> tuple[Region, ...]:
    """Those of the config. If it declares none and a budget names one, those of the map."""
    budgets = [budget for budget in config.budgets if budget.target == "region"]
    if config.regions or not budgets or diff.new.relocatable or not _builds(diff.new):
        return config.regions
    require_map(diff.new, f"the budget {budgets[0].name!r}, without a [[region]] table,")
    return regions_in_map(diff.old, diff.new, [budget.subject for budget in budgets])


def _builds(*sides: Binary) -> list[Binary]:
    """Without the empty side of a binary that is shown alone, added or removed."""
    return [binary for binary in sides if any(part.sections for part in binary.parts)]
