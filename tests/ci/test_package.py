import subprocess
import sys
import zipfile

import pytest

import sizediff
from tests.support import FIXTURES, ROOT


def test_the_public_api():
    assert set(sizediff.__all__) >= {"load", "compare", "check", "render", "SizediffError"}
    assert all(getattr(sizediff, name).__doc__ for name in sizediff.__all__)


@pytest.mark.toolchain
def test_a_wheel_built_from_a_git_url_works(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "-w", tmp_path, f"git+{ROOT.as_uri()}"], check=True)
    (wheel,) = tmp_path.glob("*-py3-none-any.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert "sizediff/py.typed" in names
    assert any(name.endswith("LICENSE") for name in names)
    subprocess.run([*pip, "install", "--no-deps", "--target", tmp_path / "site", wheel], check=True)
    pair = [FIXTURES / "combiner" / f"{side}.elf" for side in ("old", "new")]
    page = subprocess.check_output([sys.executable, "-m", "sizediff", *pair, "--format=html"], cwd=tmp_path / "site")
    assert b"runCustomAction" in page
