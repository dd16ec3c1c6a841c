"""The numbers that stand beside a set's scores, because the scores would mislead without them."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

from pipeline.chain.chainer import Chain, Flow
from pipeline.config import wiring
from pipeline.config.specs import Step
from pipeline.contracts import Columns, KnowsLabels, LabelCoverage
from pipeline.data.dataset import DataSet
from pipeline.errors import UserError

_LABELS_SHOWN = 5


def caveats(data: DataSet, flow: Flow) -> dict[str, float]:
    """For a set that has gone through `flow`. Those that are zero or negligible are left out."""
    counts = {
        "overlapping_examples": len(data.overlapping),
        "unknown_labels": count_unknown_labels(flow.chain, data, flow.steps_run),
    }
    return {name: count for name, count in counts.items() if count} | _flaw_rates(flow)


def count_unknown_labels(chain: Chain, data: DataSet, step_ids: Collection[str]) -> int:
    """How many gold labels those steps can never predict. Raises if a test set has no other."""
    count = 0
    for known, unknown, inventory in _coverages(chain, data.columns(), step_ids):
        if unknown and not known and data.spec.split == "test":
            raise UserError(
                f"{data.spec.full_name}: the model knows no label of {data.spec.keys.source}. "
                f"The file has {_some(unknown)}, and the model {_some(inventory)}. "
                "Name the right column in the reader's settings, or spell the labels as the model "
                "does."
            )
        count += sum(unknown.values())
    return count


def _coverages(
    chain: Chain, columns: Columns, step_ids: Collection[str]
) -> Iterator[LabelCoverage]:
    for step in (step for step in chain.config.steps if step.id in step_ids):
        component = chain.component(step.id)
        if isinstance(component, Chain):  # what the child has loaded is what was asked of it
            yield from _coverages(component, columns, component.built)
        elif isinstance(component, KnowsLabels) and (step.learns_from or step.keys.in_y):
            names = step.learns_from or [*step.keys.in_, *step.keys.in_y]
            yield from component.label_coverage(
                *(_gold(chain, columns, name, step) for name in names)
            )


def _gold(chain: Chain, columns: Columns, name: str, step: Step) -> list[Any] | None:
    """A column of the set, or targets that steps make from one, such as tags from spans."""
    sources = wiring.needs(chain.config, [name], step).sources
    if sources & set(chain.config.targets) and sources <= columns.keys():
        return Flow(chain, columns).columns([name], step)[0]
    return columns.get(name)


def _flaw_rates(flow: Flow) -> dict[str, float]:
    """In percent, for the step that fared worst."""
    rates: dict[str, float] = {}
    for tallies in flow.tallies.values():
        counts, totals, tolerated = Counter[str](), Counter[str](), {}
        for tally in flow.chain.hardware.gather(tallies):
            counts[tally.name] += tally.count
            totals[tally.name] += tally.total
            tolerated[tally.name] = tally.tolerated
        for name, count in counts.items():
            rate = 100 * count / max(totals[name], 1)
            if rate > max(tolerated[name], rates.get(name, 0)):
                rates[name] = rate
    return rates


def _some(labels: Collection[str]) -> str:
    shown = ", ".join(f"'{label[:40]}'" for label in list(labels)[:_LABELS_SHOWN])
    return shown + (
        f" and {len(labels) - _LABELS_SHOWN:,} more" if len(labels) > _LABELS_SHOWN else ""
    )
