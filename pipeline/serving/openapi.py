"""The chain's types, as OpenAPI has them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic import PydanticUserError

from pipeline.chain.trained_pipeline import TrainedPipeline
from pipeline.config.signatures import Parameter

Schema = dict[str, Any]
_REFUSALS = {"413": "Too large", "422": "Not what the model takes", "503": "Busy"}


def describe(model: TrainedPipeline) -> tuple[Schema, Schema]:
    """The operation's request and responses, and the named types that they refer to."""
    definitions: Schema = {}

    def column(known: Parameter | None) -> Schema:
        with suppress(PydanticUserError):  # a type such as an array's has no schema
            if known:
                schema = known.adapter.json_schema(ref_template="#/components/schemas/{model}")
                definitions.update(schema.pop("$defs", {}))
                return schema | {"type": "array"}
        return {"type": "array", "items": {}}

    def content(names: Sequence[str], types: Mapping[str, Parameter]) -> Schema:
        properties = {name: column(types.get(name)) for name in names}
        whole = {"type": "object", "properties": properties, "required": list(names)}
        return {
            "content": {"application/json": {"schema": whole | {"additionalProperties": False}}}
        }

    responses = {code: {"description": text} for code, text in _REFUSALS.items()}
    return {
        "requestBody": {"required": True, **content(model.inputs, model.input_types)},
        "responses": {"200": content(model.outputs, model.output_types), **responses},
    }, definitions
