"""Runs the action's shell steps and the documented workflows' steps the way their runners would."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support import FIXTURES, ROOT

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs bash")

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}
GITHUB, GITLAB = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / "ci.md").read_text(encoding="utf-8"), re.DOTALL)
OLD, NEW = (str(FIXTURES / "combiner" / f"{side}.elf") for side in ("old", "new"))


def shell(script, folder, **environment):
    """The exit status, and what the script added to GITHUB_OUTPUT."""
    files = {name: folder.parent / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    for path in files.values():
        path.write_text("")
    runner = {"RUNNER_TEMP": folder.parent, "GITHUB_ACTION_PATH": ROOT, **files}
    runner["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
    code = subprocess.run(command, cwd=folder, env=os.environ | runner | environment).returncode
    return code, dict(line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines())


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "work space").mkdir()
    return tmp_path / "work space"


def check(workspace, python=sys.executable, **inputs):
    values = {f"inputs.{name}": spec.get("default", "") for name, spec in ACTION["inputs"].items()}
    values |= {f"inputs.{name.replace('_', '-')}": value for name, value in inputs.items()}
    values["steps.install.outputs.python"] = python
    environment = {name: values[expression.strip("${} ")] for name, expression in STEPS["check"]["env"].items()}
    return shell(STEPS["check"]["run"], workspace, **environment)


@pytest.mark.parametrize(
    ("inputs", "code", "verdict", "changed", "headline"),
    [
        ({"max_growth": "1 MiB"}, 0, "passed", "true", "PASSED"),
        ({"max_growth": "0", "new": OLD}, 0, "passed", "false", "PASSED"),
        ({"max_function_growth": "1"}, 1, "failed", "true", "FAILED"),
        ({"identical": "True"}, 1, "failed", "true", "FAILED"),
        ({"max_growth": "0", "waive": "$(touch ran) `touch ran`\n\"'"}, 0, "waived", "true", "WAIVED"),
        ({"max_growth": "0", "old": "--help"}, 2, "error", "true", "NO VERDICT"),
        ({}, 2, "error", "true", "NO VERDICT"),
    ],
)
def test_the_action(workspace, inputs, code, verdict, changed, headline):
    status, outputs = check(workspace, **{"old": OLD, "new": NEW} | inputs)
    assert (status, outputs["verdict"], outputs["changed"]) == (code, verdict, changed)
    summary = (workspace.parent / "GITHUB_STEP_SUMMARY").read_text()
    assert summary.startswith(f"**{headline}")
    assert summary == Path(outputs["report"]).read_text()
    assert os.listdir(workspace) == []


def test_no_input_is_pasted_into_a_script():
    assert not [name for name, step in STEPS.items() if "${{" in step.get("run", "")]


@pytest.mark.toolchain
def test_the_action_installs_itself(workspace):
    code, outputs = shell(STEPS["install"]["run"], workspace, PYTHON=sys.executable)
    assert code == 0
    assert check(workspace, outputs["python"], old=OLD, new=NEW, max_growth="0")[1]["verdict"] == "failed"


@pytest.mark.toolchain
def test_actionlint_accepts_the_workflow_and_its_use_of_the_action(workspace):
    shutil.copy(ROOT / "action.yml", workspace)
    (workspace / ".github" / "workflows").mkdir(parents=True)
    for name, text in (("remote", GITHUB), ("local", GITHUB.replace("OWNER/sizediff@main", "./"))):
        (workspace / ".github" / "workflows" / f"{name}.yml").write_text(text)
    assert shell("git init -q && actionlint", workspace)[0] == 0


@pytest.fixture
def merged(workspace):
    """A merge commit whose branch changed nothing in the program, while main grew it."""
    (workspace / "Makefile").write_text("all:\n\tmkdir -p build && cp program build/app\n")
    script = """
        git init -qb main && git remote add origin .
        git config user.name test && git config user.email test@example.com
        cp "$OLD" program && git add . && git commit -qm start && git branch topic
        cp "$NEW" program && git commit -qam grow
        git checkout -q topic && touch notes && git add . && git commit -qm notes
        git checkout -q --detach main && git merge -q --no-ff --no-edit topic
        printf '%s\\n' merge=$(git rev-parse HEAD) main=$(git rev-parse main) >> "$GITHUB_OUTPUT"
        echo fork=$(git rev-parse main^) >> "$GITHUB_OUTPUT"
    """
    return shell(script, workspace, OLD=OLD, NEW=NEW)[1]


@pytest.mark.toolchain
def test_the_github_workflow_charges_only_the_pull_request(workspace, merged):
    steps = {step.get("id"): step for step in yaml.safe_load(GITHUB)["jobs"]["size"]["steps"]}
    base = shell(steps["base"]["run"], workspace, GITHUB_EVENT_NAME="pull_request")[1]["sha"]
    assert shell(steps["baseline"]["run"] + "make", workspace, BASE=base, GITHUB_SHA=merged["merge"])[0] == 0
    _, outputs = check(workspace, old=str(workspace.parent / "base.sizediff"), new="build/app", max_growth="0")
    assert (base, outputs["verdict"], outputs["changed"]) == (merged["main"], "passed", "false")


@pytest.mark.toolchain
@pytest.mark.parametrize(("target", "labels", "code"), [("main", "", 0), (None, "bug", 1), (None, "bug,size-ok", 0)])
def test_the_gitlab_job(workspace, merged, target, labels, code):
    variables = {"TARGET_BRANCH_SHA": merged.get(target, ""), "DIFF_BASE_SHA": merged["fork"], "LABELS": labels}
    variables = {f"CI_MERGE_REQUEST_{name}": value for name, value in variables.items()}
    script = "\n".join(yaml.safe_load(GITLAB)["size"]["script"])
    assert shell(script, workspace, CI_COMMIT_SHA=merged["merge"], **variables)[0] == code
    assert "<testcase" in (workspace / "sizediff.xml").read_text()
