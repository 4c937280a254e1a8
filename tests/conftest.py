import pytest
from hypothesis import HealthCheck, settings

from tests.assemble import elf

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def pair(tmp_path):
    """Writes two ELF files with the given symbols."""
    return lambda old, new: (elf(tmp_path / "old", old), elf(tmp_path / "new", new))
