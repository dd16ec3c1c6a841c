"""What may be wrong with a config's data: within each set, and between sets."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

from pipeline.chainer import Chain, Flow
from pipeline.config import wiring
from pipeline.config.specs import Config, Step
from pipeline.contracts import Finding
from pipeline.datasets import DataSet
from pipeline.errors import UserError
from pipeline.hardware import Hardware
from pipeline.runs.folder import Run
from pipeline.runs.targets import built_on

IDS_SHOWN = 3
DISTINCTIVE_ID_LENGTH = 16
"""Two files share a shorter id, such as `1`, by chance."""

_TOO_HIGH = "Its scores may be too high."
_LEAKS = (("train", "valid"), ("train", "test"), ("valid", "test"))


def audit(config: Config, sets: Sequence[DataSet]) -> Iterator[str]:
    """The lines of `check --data`."""
    chain = Chain(config, Hardware(config.train, alone=True), None)
    for data in sets:
        yield data.size()
        findings = [*_general(data), *data.reader.audit(data.records), *_of_steps(chain, data)]
        for text, rows in findings:
            if rows is None:
                yield f"  {text}"
            elif rows:
                ids = ", ".join(data.records[row].id for row in rows[:IDS_SHOWN])
                yield f"  {text}: {len(rows):,} ({ids}{', ...' * (len(rows) > IDS_SHOWN)})"
        yield ""
    yield from [*leaks(sets), *inherited_leaks(config, sets)] or [
        "No scored set shares a group with training."
    ]
    for first, second in combinations(sets, 2):
        if first.spec.split == second.spec.split:
            yield from _overlaps(second, first)


def leaks(sets: Sequence[DataSet]) -> Iterator[str]:
    """A sentence for each scored set that overlaps one that shaped the model."""
    for used in sets:
        for scored in sets:
            if (used.spec.split, scored.spec.split) in _LEAKS:
                yield from (f"{text} {_TOO_HIGH}" for text in _overlaps(scored, used))


def inherited_leaks(
    config: Config, sets: Sequence[DataSet], parent: Run | None = None
) -> Iterator[str]:
    """Test data that a child learned from, or an earlier run that is the encoder."""
    for run in built_on(config, parent):
        entries = run.manifest.get("data", {}).items()
        learned = {entry["sha256"] for label, entry in entries if label.startswith("train.")}
        for data in (data for data in sets if data.spec.split == "test"):
            if data.sha256 in learned:
                yield f"{run.folder} was trained on the file of {data.spec.label}. {_TOO_HIGH}"
            else:
                yield from seen_by(run, [data])


def seen_by(run: Run, sets: Sequence[DataSet]) -> Iterator[str]:
    """A sentence for each test set that has groups which `run` was trained on."""
    for data in (data for data in sets if data.spec.split == "test"):
        if count := run.count_trained_on([record.group for record in data.records]):
            yield (
                f"{run.folder} was trained on the text or document of {count:,} examples "
                f"of {data.spec.label}. {_TOO_HIGH}"
            )


def _overlaps(data: DataSet, other: DataSet) -> Iterator[str]:
    groups = other.shown_groups()
    ids = {record.id for record in other.records if len(record.id) >= DISTINCTIVE_ID_LENGTH}
    apart = [record for record in data.records if record.group not in groups]
    counts = {
        "text or document": len(data.records) - len(apart),
        "id but not their text, as translations do,": sum(record.id in ids for record in apart),
    }
    for what, count in counts.items():
        if count:
            yield (
                f"{count:,} of the {len(data.records):,} examples of {data.spec.label} share "
                f"their {what} with {other.spec.label}."
            )


def _general(data: DataSet) -> Iterable[Finding]:
    rows = defaultdict(list)
    seen = set()
    for row, record in enumerate(data.records):
        for note in dict.fromkeys([*record.notes, *["repeated id"] * (record.id in seen)]):
            rows[note].append(row)
        seen.add(record.id)
    return map(Finding, rows, rows.values())


def _of_steps(chain: Chain, data: DataSet) -> Iterator[Finding]:
    flow = Flow(chain, data.columns())
    for step in chain.config.steps:
        if step.part and hasattr(step.part.factory, "audit") and _can_run(chain.config, step, data):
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
