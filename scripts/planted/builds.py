"""Compiles a case. Each build is kept under a hash of its command, its sources and its compiler's version."""

import hashlib
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from .cases import Case

CACHE = Path(os.environ.get("SIZEDIFF_BUILDS", Path(__file__).resolve().parents[2] / ".cache" / "accuracy"))
# Debian keeps ld64.lld, wasm-ld and dsymutil under their plain names here.
_PATH = os.pathsep.join(["/usr/lib/llvm-19/bin", os.environ.get("PATH", "")])
# MinGW would add this suffix to a name without one, and no other toolchain minds it.
_OUTPUT = "planted.exe"


class BuildError(Exception):
    pass


def pair(case: Case, defines: Sequence[str] | None = None) -> tuple[Path, Path]:
    """The old and the new binary, with every planted change or only those in `defines`."""
    without, planted = _build(case, ()), _build(case, defines or case.defines)
    return (planted, without) if case.reverse else (without, planted)


def _build(case: Case, defines: Sequence[str]) -> Path:
    commands = _commands(case, defines)
    sources = [case.source, *sorted(case.source.parent.glob("planted.*"))]
    inputs = [commands, _version(commands[0][0]), [source.read_bytes() for source in sources]]
    folder = CACHE / hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            work = Path(scratch, "build")
            work.mkdir()
            for source in sources:
                shutil.copy(source, work)
            for command in commands:
                _run([*command, _without_path(command[0], work)], work)
            work.rename(folder)
    return folder / _OUTPUT


def _commands(case: Case, defines: Sequence[str]) -> list[list[str]]:
    compiler = shlex.split(case.command)
    switch = "--cfg=" if compiler[0] == "rustc" else "-D"
    compiler += [switch + define for define in defines]
    if case.debug:
        compiler.append("-g")
    if case.units == 1:
        return [[*compiler, case.source.name, "-o", _OUTPUT]]
    objects = [f"unit{unit}.o" for unit in range(case.units)]
    compiles = [[*compiler, f"-DUNIT={unit}", "-c", case.source.name, "-o", name] for unit, name in enumerate(objects)]
    return [*compiles, [*compiler, *objects, "-o", _OUTPUT]]


def _without_path(compiler: str, folder: Path) -> str:
    """Both sides must seem built in one place, as two commits of a project are."""
    return f"--remap-path-prefix={folder}=." if compiler == "rustc" else f"-ffile-prefix-map={folder}=."


@cache
def _version(compiler: str) -> str:
    return _run([compiler, "--version"])


def _run(command: list[str], folder: Path | None = None) -> str:
    if not shutil.which(command[0], path=_PATH):
        raise BuildError(f"{command[0]} is not on the path; .ci/run installs it")
    result = subprocess.run(command, cwd=folder, env={**os.environ, "PATH": _PATH}, capture_output=True, text=True)
    if result.returncode:
        raise BuildError(f"{shlex.join(command)} failed:\n{result.stderr}")
    return result.stdout
