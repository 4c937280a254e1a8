"""From the judgements on one binary or on a suite to the verdict."""

from sizediff.analysis.budgets import Judgement
from sizediff.errors import SizediffError
from sizediff.model.binary import Notice
from sizediff.model.budgets import Config, Verdict
from sizediff.model.diff import Diff
from sizediff.model.suite import Suite


def reach_verdict(
    comparison: Diff | Suite, config: Config, judgement: Judgement, has_baseline: bool, waiver: str | None
) -> Verdict:
    verdict = Verdict(comparison, judgement.results, [*comparison.warnings, *judgement.warnings], has_baseline, waiver)
    if verdict.complete:  # else the damaged binary may be the one that matches
        _refuse_blind_pass(config, judgement, has_baseline)
    unjudged = [budget.name for budget in config.budgets if budget.max_growth is not None and not has_baseline]
    if unjudged:
        verdict.warnings.append(
            Notice("no-baseline", f"with no baseline, growth is not judged for: {', '.join(unjudged)}")
        )
    judged = {result.name for result in judgement.results}
    for budget in config.budgets:
        if has_baseline and budget.name not in judged:
            verdict.warnings.append(Notice("unjudged", f"the budget {budget.name!r} met no binary that it could judge"))
    verdict.warnings = list(dict.fromkeys(verdict.warnings))
    for result in judgement.results:
        if waiver and result.status == "failed":
            result.status = "waived"
    return verdict


def _refuse_blind_pass(config: Config, judgement: Judgement, has_baseline: bool) -> None:
    for budget in config.budgets:
        if budget not in judgement.found and not budget.forbids and (has_baseline or budget.max_size):
            where = f" in a binary that matches {budget.binary!r}" if budget.binary else ""
            raise SizediffError(
                f"{budget.source}: {budget.target} {budget.subject!r} matches nothing on either side{where}; "
                "correct it (`sizediff show` lists the names) or remove the budget"
            )
    if not judgement.results:
        advice = "no binary is on both sides; check the folders" if has_baseline else "pass OLD as well"
        raise SizediffError(f"no budget can be judged, as each needs a baseline; {advice}, or set a max-size")
