import pytest

from tests.explain.builds import build

CORTEX_M3 = "arm-none-eabi-gcc -mcpu=cortex-m3 -mthumb -nostdlib -Wl,-e,entry,-Ttext=0x8000000,-n,-S"


@pytest.fixture
def soft_float(tmp_path):
    """Built here and not committed, since the new side holds libgcc's code."""
    return [build(tmp_path, CORTEX_M3, "explain/scale.c", *flags, "-lgcc") for flags in ([], ["-DNEW"])]
