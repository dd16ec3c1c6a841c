"""The contract that every shipped config, and so every shipped Model, must keep."""

import copy
import json
import shutil
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pytest
import torch

import registry
from pipeline import Model, build_model, train_model
from pipeline.contracts import to_json
from pipeline.training.batches import make_epoch
from pipeline.training.fitting import Fitter
from pipeline.training.trainer import Trainer
from tests.support import shipped


def watch_training(patch, facts):
    """Note what only the model in memory can tell, by the name of its run."""
    fit, train = Fitter.fit, Trainer.train

    chains = []

    def watched_fit(fitter):
        chains.append(fitter._chain)
        return fit(fitter)

    def watched_train_model(config):
        reloaded = train_model(config)
        in_memory = copy.copy(reloaded)
        in_memory._chain = chains.pop()
        facts[reloaded.run_dir.name].in_memory = shipped.predictions(in_memory)
        return reloaded

    def watched_train(trainer, start):
        model, of_run = trainer._model, facts[trainer._run.folder.name]
        of_run.classes = {type(module) for module in model.modules()}
        frozen = {name: w.clone() for name, w in model.named_parameters() if not w.requires_grad}
        epochs = (make_epoch(model, trainer._sets, 0, number) for number in range(3))
        instances = [instance for epoch in epochs for instance in epoch.instances]
        of_run.without_gradient = weights_without_gradient(model, instances)
        progress = train(trainer, start)
        of_run.changed = [
            n for n, w in frozen.items() if not torch.equal(w, model.get_parameter(n))
        ]
        return progress

    patch.setattr(shipped, "train_model", watched_train_model)
    patch.setattr(Fitter, "fit", watched_fit)
    patch.setattr(Trainer, "train", watched_train)


def weights_without_gradient(model, instances):
    trainable = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    loss = model.train()(instances).total
    gradients = torch.autograd.grad(loss, list(trainable.values()), allow_unused=True)
    return [name for name, gradient in zip(trainable, gradients, strict=True) if gradient is None]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Facts by config name. Each run has been moved away from all that it was made of."""
    facts, here = defaultdict(SimpleNamespace), tmp_path_factory.mktemp("here")
    elsewhere = tmp_path_factory.mktemp("elsewhere") / "runs"
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(here)
        patch.setenv("PIPELINE_HOME", str(here / "cache"))
        patch.setattr(huggingface_hub, "snapshot_download", lambda name, **_: pytest.fail(name))
        watch_training(patch, facts)
        for name, outputs in shipped.train_all().items():
            facts[name].outputs, facts[name].folder = outputs, Path(elsewhere, name)
    shutil.move(here / "runs", elsewhere)
    shutil.rmtree(here)
    return facts


@pytest.mark.parametrize("name", shipped.NAMES)
def test_a_config_keeps_the_contract(name, trained, monkeypatch):
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda name, **_: pytest.fail(name))
    facts = trained[name]
    assert getattr(facts, "without_gradient", []) == []
    assert getattr(facts, "changed", []) == []

    model = build_model(facts.folder)
    together = shipped.predictions(model)
    assert together == facts.outputs == shipped.nearly(facts.in_memory)
    columns = together if len(model.outputs) > 1 else [together]
    for row in range(2):
        alone = model.predict(
            {key: [column[row]] for key, column in shipped.inputs_of(model).items()}
        )
        expected = [[column[row]] for column in columns]
        assert json.loads(to_json(list(alone.values()))) == shipped.nearly(expected)


def test_every_built_in_model_is_trained_by_some_config(trained):
    built_in = (registry.get(name) for name in registry.names() if registry.is_built_in(name))
    models = {kind for kind in built_in if isinstance(kind, type) and issubclass(kind, Model)}
    assert models <= set().union(*(getattr(facts, "classes", ()) for facts in trained.values()))
