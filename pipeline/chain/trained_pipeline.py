"""A trained chain as a function of the caller's own lists."""

import reprlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pydantic

from pipeline.chain.chainer import Chain
from pipeline.chain.input_columns import InputColumns
from pipeline.config import wiring
from pipeline.config.signatures import Parameter, ports
from pipeline.config.specs import Config
from pipeline.contracts import Columns, OffersSession, Scores
from pipeline.contracts.columns import as_list, table_column_names
from pipeline.errors import UserError, choices
from pipeline.runs.folder import Run


class TrainedPipeline:
    """Takes one list per name in `inputs`, and returns one list per name in `outputs`.

    Attributes:
        run_dir: The run it was loaded from; None if it needed none.
        scores: Its test results, if it comes from `train_model`.
    """

    def __init__(self, config: Config, run: Run | None, scores: Scores | None = None) -> None:
        self.scores = scores or {}
        self.inputs = list(config.inputs)
        self.outputs = list(config.outputs)
        self.run_dir: Path | None = run.folder if run else None
        self.input_types = _input_types(config)
        self.output_types = _output_types(config)
        self._input_columns = InputColumns(self.inputs, run, {})
        self._chain = Chain(config, run)
        self._chain.load()

    def __call__(self, *columns: Any, **named: Any) -> Any:
        """A tuple with one list per output; the list itself if there is one output."""
        if len(columns) == 1 and isinstance(columns[0], Mapping):
            return self(**dict(columns[0]) | named)
        if len(columns) == 1 and table_column_names(columns[0]) is not None:
            return self(**self._of_table(columns[0]) | named)
        by_position = dict(zip(self.inputs, columns, strict=False))
        if len(columns) > len(self.inputs) or by_position.keys() & named.keys():
            raise UserError(f"The model takes one list for each of {', '.join(self.inputs)}.")
        outputs = tuple(self.predict(by_position | named).values())
        return outputs if len(outputs) > 1 else outputs[0]

    def predict(self, columns: Mapping[str, Any]) -> Columns:
        """Each output by its name, for each input by its name."""
        return self.predict_checked(self.checked(columns))

    def predict_checked(self, columns: Columns) -> Columns:
        """The same, for what `checked` gave."""
        return dict(zip(self.outputs, self._chain(*columns.values()), strict=True))

    def session(self, *arguments: Any, **named: Any) -> Any:
        """A live exchange that remembers what it was fed, if the task's page describes one."""
        if not (model := self.model_with(OffersSession)):
            raise UserError(
                "This pipeline has no live session. That takes a model which offers one, with no "
                "step ahead of it and none that changes its outputs. Call the pipeline instead."
            )
        return model.session(*arguments, **named)

    def model_with(self, hook: type) -> Any:
        """The Model, if it offers `hook` and to use it directly would skip no other step."""
        config = self._chain.config
        step = config.model_step
        if step and wiring.needs(config, config.outputs).steps == {step.id}:
            model = self._chain.component(step.id)
            return model if isinstance(model, hook) else None
        return None

    def checked(self, columns: Mapping[str, Any]) -> Columns:
        """`columns` as equally long lists of the types that the steps declare."""
        if table_column_names(columns) is not None:
            columns = self._of_table(columns)
        if not isinstance(columns, Mapping):
            raise UserError("`predict` takes a dict of lists. For bare lists, call model(...).")
        for name in columns:
            if name not in self.inputs:
                raise UserError(f"The model has no input '{name}'. {choices(name, self.inputs)}")
        for name in self.inputs:
            if name not in columns:
                raise UserError(f"'{name}' is missing. The model takes {', '.join(self.inputs)}.")
        lists = {name: self.column(name, columns[name]) for name in self.inputs}
        if len({len(column) for column in lists.values()}) > 1:
            sizes = ", ".join(f"{len(column)} for {name}" for name, column in lists.items())
            raise UserError(f"The lists must be equally long, one entry per example. Got {sizes}.")
        return lists

    def column(self, name: str, values: Any) -> list[Any]:
        """`values` as a list of the type that the input `name` has."""
        if isinstance(values, str | bytes | Mapping | set) or not isinstance(values, Iterable):
            raise UserError(f"'{name}' must be a list with one entry per example: write [value].")
        if table_column_names(values) is not None:
            raise UserError(f"'{name}' is given a whole table. Give it one column of that.")
        column = as_list(values)
        if name not in self.input_types:
            return column
        try:
            return list(self.input_types[name].adapter.validate_python(column))
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            keys = _keys_within(column, first["loc"])[len(column) == 1 :]
            place = "".join(f"[{key!r}]" for key in keys)
            got = reprlib.repr(first["input"])
            raise UserError(f"'{name}'{place}: {first['msg']}, got {got}.") from error

    def _of_table(self, table: Any) -> dict[str, Any]:
        names, inputs = table_column_names(table) or [], {}
        for name, places in self._input_columns.places(list(map(str, names))).items():
            parts = [as_list(table[names[place]]) for place in places]
            inputs[name] = list(zip(*parts, strict=True)) if parts[1:] else parts[0]
        return inputs


def _keys_within(value: Any, location: Iterable[int | str]) -> list[int | str]:
    """pydantic's `location` of an error, without the names that it gives a union's members."""
    keys = []
    for key in location:
        if isinstance(value, Mapping):
            keys.append(key)
            value = value.get(key)
        elif isinstance(key, int):
            keys.append(key)
            value = value[key] if isinstance(value, list) and key < len(value) else None
    return keys


def _input_types(config: Config) -> dict[str, Parameter]:
    """For each `in` of the chain, the argument of the first step that reads it for the `out`."""
    types: dict[str, Parameter] = {}
    needed = wiring.needs(config, config.outputs).steps
    for step in (step for step in config.steps if step.id in needed):
        if step.child:
            inner = _input_types(step.child)
            arguments = [inner.get(name) for name in step.child.inputs]
        else:
            signature = ports(step.part.factory) if step.part else None
            arguments = list(signature.inputs if signature else ())
        for name, argument in zip(step.keys.in_, arguments, strict=False):
            if (
                argument
                and name not in step.keys.each
                and wiring.producer(config, name, step) is None
            ):
                types.setdefault(name, argument)
    return types


def _output_types(config: Config) -> dict[str, Parameter]:
    """For each `out` of the chain, its type where the step that makes it declares one."""
    types = {}
    for step in config.steps:
        signature = ports(step.part.factory) if step.part and not step.keys.each else None
        if not (signature and (declared := signature.outputs.types)):
            continue
        places = signature.outputs.positions(step.keys.out) or ()
        for name, place in zip(step.keys.out, places, strict=False):
            if name in config.outputs and wiring.producer(config, name) is step:
                types[name] = Parameter(name, declared[place], None)
    return types
