"""Sets up .venv for the other scripts, so that each works on a machine that has only Python."""

import compileall
import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def python_with(extra: str | None = None) -> str:
    """The interpreter of an environment that has this checkout installed, with an extra from pyproject.toml."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("sizediff needs Python 3.11 or later")
    folder = Path(os.environ.get("SIZEDIFF_VENV", ROOT / ".venv"))
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)).hexdigest()
    stamp = folder / f"installed-{extra or 'base'}"
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing sizediff into {folder.name} ...", file=sys.stderr, flush=True)
        if not python.exists():
            venv.create(folder, with_pip=True)
        target = f".[{extra}]" if extra else "."
        install = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", target]
        result = subprocess.run(install, cwd=ROOT, capture_output=True, text=True)
        if result.returncode:
            sys.exit(result.stdout + result.stderr)
        stamp.write_text(wanted)
    # An editable install leaves out the bytecode that any other comes with.
    compileall.compile_dir(ROOT / "sizediff", quiet=1)
    return str(python)
