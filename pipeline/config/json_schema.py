"""A JSON Schema of configs, for editors. `check` knows more, such as what is required."""

from collections.abc import Iterable
from typing import Any

import registry
from pipeline.config.sections import (
    SPLITS,
    ChainerSection,
    DataSection,
    InferenceSettings,
    MetricKeys,
    Names,
    SetKeys,
    StepKeys,
    TopLevel,
    TrainSettings,
)
from pipeline.config.signatures import Parameter, is_component, kind_of, mentions, parameters

Schema = dict[str, Any]

# A variable can stand for any value, and null removes one that was inherited.
_STAND_INS: list[Schema] = [{"type": "string", "pattern": r"\{\w+\}"}, {"type": "null"}]
_NESTED: Schema = {"$ref": "#/definitions/nested"}


def config_schema(names: Iterable[str]) -> Schema:
    """For configs made of the components with these names. It lets others pass unchecked."""
    kinds = {name: kind_of(registry.get(name)) for name in names}

    def component(wanted: Iterable[str], engine: type | None, key: str = "class_name") -> Schema:
        fitting = [name for name, kind in kinds.items() if kind in wanted]
        shared = (_keys(engine) if engine else {"ref": {}}) | {key: {"examples": fitting}}
        rules = [
            {
                "if": {"properties": {key: {"const": name}}, "required": [key], "type": "object"},
                "then": _closed(dict.fromkeys(shared, True) | _keys(registry.get(name))),
            }
            for name in fitting
        ]
        return {"properties": shared, "allOf": rules}

    sets = {"additionalProperties": {"$ref": "#/definitions/set"}}
    steps = {"items": component(["transform", "estimator", "model"], StepKeys)}
    metrics = {"items": component(["metric"], MetricKeys, "name")}
    nested = component(["transform", "featurizer", "head", "derivation"], None)
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A transfer-pipeline config",
        **_closed(
            _keys(TopLevel)
            | {"$schema": {"type": "string"}, "extends": {"type": "string"}}
            | {"data": _closed(_keys(DataSection) | dict.fromkeys(SPLITS, sets))}
            | {"chainer": _closed(_keys(ChainerSection) | {"pipe": steps})}
            | {"train": _closed(_keys(TrainSettings) | {"metrics": metrics})}
            | {"inference": _closed(_keys(InferenceSettings))}
        ),
        "definitions": {
            "set": component(["reader"], SetKeys),
            # It may also be a list or a map of components.
            "nested": nested | {"items": _NESTED, "additionalProperties": _NESTED},
        },
    }


def _closed(properties: Schema) -> Schema:
    is_a_map = {"anyOf": [{"type": "object"}, *_STAND_INS]}
    return {"properties": properties, "additionalProperties": {"type": "null"}, **is_a_map}


def _keys(factory: registry.Factory) -> Schema:
    return {key: _value(parameter) for key, parameter in parameters(factory).items()}


def _value(parameter: Parameter) -> Schema:
    described = {"description": parameter.description} if parameter.description else {}
    if parameter.is_pretrained or mentions(parameter.annotation, is_component):
        return described | {"allOf": [_NESTED]}
    one_name = [{"type": "string"}] if parameter.annotation == Names else []
    return described | {"anyOf": [parameter.schema, *one_name, *_STAND_INS]}
