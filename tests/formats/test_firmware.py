"""Flash and RAM, judged by the linker's --print-memory-usage and by objcopy -O binary."""

import re

import pytest

import sizediff
from tests.support import FIXTURES, by_name, report

FIRMWARE = FIXTURES / "firmware"
BOARDS = ["cortex-m", "merged", "riscv"]
IMAGES = [f"{side}.{board}" for side in ("old", "new") for board in BOARDS] + ["ram-only"]
REGIONS = {"FLASH": (0x08000000, 63), "SETTINGS": (0x0800FC00, 1), "CCM": (0x10000000, 4), "RAM": (0x20000000, 20)}


def usage(name):
    rows = re.findall(r"(\w+): +(\d+) B", (FIRMWARE / f"{name}.usage").read_text())
    return {region: int(used) for region, used in rows}


def pair(board):
    return FIRMWARE / f"old.{board}.elf", FIRMWARE / f"new.{board}.elf"


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "regions.toml"
    tables = (
        f'[[region]]\nname = "{name}"\norigin = {at}\nlength = "{size}K"\n' for name, (at, size) in REGIONS.items()
    )
    path.write_text("".join(tables))
    return path


@pytest.mark.parametrize("name", IMAGES)
def test_totals_agree_with_objcopy_and_the_linker(name):
    totals, used = sizediff.load(FIRMWARE / f"{name}.elf").totals, usage(name)
    assert totals["image"] == int((FIRMWARE / f"{name}.image").read_text())
    assert totals["ram"] == used["RAM"] + used.get("CCM", 0)


@pytest.mark.parametrize("board", BOARDS)
def test_only_copied_sections_have_a_load_address(board):
    sections = sizediff.load(pair(board)[1]).sections
    copied = {each.name: each.load_address for each in sections if each.load_address is not None}
    symbols = (FIRMWARE / f"new.{board}.nm").read_text()
    assert set(copied) == {".ramfunc", ".data"}
    assert copied[".data"] == int(re.search(r"^(\w+) .* _sidata$", symbols, re.MULTILINE)[1], 16)


@pytest.mark.parametrize("board", BOARDS)
def test_dropping_const_moves_the_table_into_ram(board):
    document = report(*pair(board))
    row = by_name(document["symbols"])["table"]
    assert (row["status"], row["old"], row["new"]) == ("moved", 256, 256)
    assert document["totals"]["ram"]["delta"] == 256


@pytest.mark.parametrize("board", BOARDS)
def test_regions_agree_with_the_linker(board, config):
    regions = by_name(report("diff", *pair(board), "--config", config)["regions"])
    for side in ("old", "new"):
        assert {name: row[side] for name, row in regions.items()} == usage(f"{side}.{board}")


@pytest.mark.parametrize(("slack", "code"), [(0, 0), (-1, 1)])
def test_a_budget_on_a_region_turns_at_the_linkers_figure(config, slack, code):
    limit = usage("new.cortex-m")["RAM"] + slack
    config.write_text(config.read_text() + f'[[budget]]\nregion = "RAM"\nmax-size = {limit}\n')
    assert report("check", *pair("cortex-m"), "--config", config, code=code)["passed"] == (code == 0)
