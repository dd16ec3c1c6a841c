"""A resolved tree -> a Config, section by section."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import download
from pipeline.config.sections import (
    CHAINER_KEYS,
    SET_NAME,
    SPLITS,
    ChainerSection,
    DataSection,
    InferenceSettings,
    MetricKeys,
    SetKeys,
    StepKeys,
    TopLevel,
    TrainSettings,
)
from pipeline.config.settings import SettingsChecker
from pipeline.config.signatures import is_component, parameters
from pipeline.config.specs import Config, MetricSpec, Ref, SetSpec, Step
from pipeline.config.tree import Place, Problems, Tree, plain, resolve_path, step_id
from pipeline.contracts import Transform
from pipeline.errors import UserError, choices
from registry import Factory

DEFAULT_EPOCHS = 3
_STEP_KINDS = ("transform", "estimator", "model")
ChildLoader = Callable[[str], Config]
"""`config_path` -> the child's config."""


class Validator(SettingsChecker):
    """Builds as much of a Config as is valid."""

    def __init__(self, problems: Problems, load_child: ChildLoader) -> None:
        super().__init__(problems)
        self._load_child = load_child

    def config(
        self, top: TopLevel, place: Place, name: str, path: Path | None, imports: list[Path]
    ) -> Config | None:
        """The config; None if the chainer is too broken to go on."""
        data = self.section(DataSection, top.data or {}, place / "data") or DataSection()
        if (data.folds or data.fold) and not 0 < (data.fold or 0) <= (data.folds or 0):
            self.problems.add(place / "data", "give both `folds` and `fold`, from 1 to `folds`.")
        sets = [
            self._set(split, set_name, given, place / "data" / split / set_name)
            for split in SPLITS
            for set_name, given in (getattr(data, split) or {}).items()
        ]
        chainer = self.section(ChainerSection, top.chainer, place / "chainer")
        steps = self._steps(chainer.pipe, place / "chainer") if chainer else None
        train = self.section(TrainSettings, top.train or {}, place / "train") or TrainSettings()
        inference = self.section(InferenceSettings, top.inference or {}, place / "inference")
        has_model = any(step.kind == "model" for step in steps or ())
        if has_model and not (train.epochs or train.max_steps):
            train = replace(train, epochs=DEFAULT_EPOCHS)
        metrics = [
            self._metric(given, place / "train" / "metrics" / (given.get("name") or index))
            for index, given in enumerate(train.metrics)
        ]
        if chainer is None or steps is None:
            return None
        self.complete &= all(sets) and all(metrics)
        return Config(
            name=name,
            path=path,
            variables=plain(top.variables or {}),
            imports=imports,
            declared_sets=[spec for spec in sets if spec],
            holdout=plain(data.holdout),
            data_seed=data.seed,
            folds=data.folds,
            fold=data.fold,
            inputs=plain(chainer.in_),
            targets=plain(chainer.in_y),
            outputs=plain(chainer.out),
            steps=steps,
            train=_plain(replace(train, metrics=())),
            inference=_plain(inference or InferenceSettings()),
            metrics=[metric for metric in metrics if metric],
        )

    def _set(self, split: str, name: str, given: Any, place: Place) -> SetSpec | None:
        if not isinstance(given, dict):
            cause = "there is no such set to remove" if given is None else "this is not a set"
            self.problems.add(place, f"{cause}. A set is NAME: {{class_name: ..., source: ...}}.")
            return None
        if not re.fullmatch(SET_NAME, name):
            self.problems.add(place, "name the set by letters, digits, - and _.")
        keys = self.section(SetKeys, given, place, open_=True)
        reader = self.component(given, place, ["reader"], parameters(SetKeys))
        if keys is None:
            return None
        if keys.weight != 1 and split != "train":
            self.problems.add(place / "weight", "only a train set has a weight. Remove it.")
        without = keys.without and self._source(keys.without, place / "without")
        keys = replace(keys, source=self._source(keys.source, place / "source"), without=without)
        return SetSpec(split, str(name), _plain(keys), reader, place) if reader else None

    def _source(self, source: str, place: Place) -> str:
        if download.is_on_hub(source):
            return source
        if not download.is_reference(source):
            return str(resolve_path(source))
        try:
            download.find(source)
        except download.DownloadError as error:
            self.problems.add(place, str(error))
        return source

    def _steps(self, pipe: list[Tree], place: Place) -> list[Step] | None:
        steps: dict[str, Step] = {}
        readable = True
        for index, given in enumerate(pipe):
            name = step_id(given) if isinstance(step_id(given), str) else f"step{index + 1}"
            if name in steps and not given.get("id"):
                name = f"{name}_{index + 1}"
            if name.lower() in (*map(str.lower, steps), *CHAINER_KEYS):
                self.problems.add(place / name, "this id is taken. Give the step another.")
            step = self._step(str(name), given, place / name, steps)
            if step is None:
                readable = False
            else:
                steps[step.id] = step
                self.complete &= bool(step.part or step.child)
        return list(steps.values()) if readable else None

    def _step(self, name: str, given: Tree, place: Place, earlier: dict[str, Step]) -> Step | None:
        keys = self.section(StepKeys, given, place, open_=True)
        part, child = None, None
        if sum(bool(given.get(key)) for key in ("class_name", "ref", "config_path")) > 1:
            self.problems.add(place, "give just one of class_name, ref and config_path.")
        elif keys and keys.config_path:
            self.refuse_unknown(given, ["id", "in", "out", "each", "config_path"], place)
            try:
                child = self._load_child(keys.config_path)
                keys = replace(keys, config_path=str(child.path))
            except UserError as error:
                self.problems.add(place / "config_path", str(error))
        elif keys and keys.ref:
            self.refuse_unknown(given, ["id", "in", "out", "each", "ref"], place)
            if self._is_earlier(keys.ref, earlier, place / "ref"):
                original = earlier[keys.ref]
                part, child = original.part, original.child
                keys = replace(keys, ref=original.keys.ref or original.id)
        else:
            part = self.component(given, place, _STEP_KINDS, parameters(StepKeys))
            for ref in part.refs() if part else ():
                if self._is_earlier(ref.step, earlier, place):
                    self._check_kind(ref, earlier[ref.step], place)
        return Step(name, _plain(keys), place, part, child) if keys else None

    def _is_earlier(self, ref: str, earlier: dict[str, Step], place: Place) -> bool:
        if ref not in earlier:
            self.problems.add(place, f"no earlier step has the id '{ref}'. {choices(ref, earlier)}")
            self.complete = False
        return ref in earlier

    def _check_kind(self, ref: Ref, target: Step, place: Place) -> None:
        if not ref.classes:
            if target.part:
                cause = f"'{ref.step}' is no run to take a pretrained model from."
                self.problems.add(place, f"{cause} Name a `config_path` step.")
            return
        step = target.child.learning_step if target.child else target
        if step is None:
            self.problems.add(place, f"'{ref.step}' learns nothing that could be referred to.")
        elif step.part and not _is_one_of(step.part.factory, ref.classes):
            wanted = " or ".join(option.__name__ for option in ref.classes)
            self.problems.add(place, f"'{ref.step}' is a {step.part.name}. Refer to a {wanted}.")

    def _metric(self, given: Tree, place: Place) -> MetricSpec | None:
        keys = self.section(MetricKeys, given, place, open_=True)
        part = self.component(given, place, ["metric"], parameters(MetricKeys), name_key="name")
        if keys is None or part is None:
            return None
        return MetricSpec(str(keys.id or part.name), _plain(keys), part, place)


def _is_one_of(factory: Factory, classes: Sequence[type]) -> bool:
    """By name, since a child and its parent each import their own copy of a user's class."""
    bases = getattr(factory, "__mro__", ())
    if not is_component(factory):
        bases = (*bases, *Transform.__mro__)
    return any(base.__qualname__ == wanted.__qualname__ for base in bases for wanted in classes)


def _plain(section: Any) -> Any:
    return type(section)(**plain(vars(section)))
