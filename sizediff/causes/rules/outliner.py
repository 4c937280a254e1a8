"""`outlined`, for the machine outliner: its numbered functions, less what their callers gave up."""

from sizediff.causes.comparison import Comparison
from sizediff.model.facts import How, NodeKind
from sizediff.names.unstable import OUTLINER_POOL


def claim(comparison: Comparison) -> None:
    pool = next((subject for subject, row in comparison.rows.items() if row.plain_name == OUTLINER_POOL), None)
    if pool is None:
        return
    account = comparison.ledger.account(OUTLINER_POOL, "outlined", OUTLINER_POOL, "names")
    old, new = (build.size(pool) for build in comparison.builds)
    account.kind = "outlined" if new > old else "inlined"
    comparison.ledger.claim(account, pool)
    for host in comparison.changed(NodeKind.FUNCTION):
        old, new = (
            sum(
                count * int(build.nodes.size[node])
                for node, how, count in build.references(host)
                if how <= How.JUMP and build.subject[node] == pool
            )
            for build in comparison.builds
        )
        change = comparison.ledger.bodies[host].image
        if change * (new - old) < 0 and abs(change) <= abs(new - old):
            comparison.ledger.claim(account, host)
