"""What may be wrong with a config's data: within each set, and between sets."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

from pipeline.chain.chainer import Chain, Flow
from pipeline.config import wiring
from pipeline.config.signatures import offers
from pipeline.config.specs import Config, Step
from pipeline.contracts import Audits, Finding
from pipeline.data.dataset import DataSet
from pipeline.data.leakage import find_leakage, overlaps
from pipeline.errors import UserError

IDS_SHOWN = 3


def audit(config: Config, sets: Sequence[DataSet]) -> Iterator[str]:
    """The lines of `check --data`."""
    chain = Chain(config, None)
    for data in sets:
        yield data.size()
        findings = [*_general(data), *data.reader.audit(data.records), *_of_steps(chain, data)]
        for text, rows in findings:
            if rows is None:
                yield f"  {text}"
            elif rows:
                ids = ", ".join(data.records[row].id for row in rows[:IDS_SHOWN])
                more = ", ..." if len(rows) > IDS_SHOWN else ""
                yield f"  {text}: {len(rows):,} ({ids}{more})"
        yield ""
    yield from find_leakage(config, sets).warnings or ["No scored set overlaps the training data."]
    for first, second in combinations(sets, 2):
        if first.spec.split == second.spec.split:
            yield from (overlap.sentence for overlap in overlaps(second, first))


def _general(data: DataSet) -> Iterable[Finding]:
    rows = defaultdict(list)
    seen = set()
    for row, record in enumerate(data.records):
        for note in dict.fromkeys(record.notes):
            rows[note].append(row)
        if record.id in seen:
            rows["repeated id"].append(row)
        seen.add(record.id)
    return map(Finding, rows, rows.values())


def _of_steps(chain: Chain, data: DataSet) -> Iterator[Finding]:
    flow = Flow(chain, data.columns())
    for step in chain.config.steps:
        if step.part and offers(step.part.factory, Audits) and _can_run(chain.config, step, data):
            by_name = wiring.optional_columns(step.part, "audit", step.keys.in_, data.spec)
            optional = dict(zip(by_name, flow.columns(by_name, step), strict=True))
            try:
                yield from chain.component(step.id).audit(
                    *flow.columns(step.keys.in_, step), **optional
                )
            except UserError as error:  # such as a tokenizer that can't be fetched
                yield Finding(f"not checked: {error}")


def _can_run(config: Config, step: Step, data: DataSet) -> bool:
    """Whether the step and those ahead of it work on this set before any training."""
    needed = wiring.needs(config, step.keys.in_, step).steps | {step.id}
    steps = [other for other in config.steps if other.id in needed]
    is_untrained = all(s.kind == "transform" and s.part and not s.keys.ref for s in steps)
    return (
        bool(step.keys.in_)
        and is_untrained
        and wiring.can_give(config, data.spec, step.keys.in_, step)
    )
