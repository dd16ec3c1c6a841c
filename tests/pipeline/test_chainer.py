import json
import shutil
from pathlib import Path

import pytest
import torch

from pipeline import (
    Estimator,
    Loss,
    Model,
    Reader,
    Record,
    UserError,
    build_model,
    evaluate_model,
    register,
    train_model,
)
from pipeline.training.updates import Updater
from tests.support import toy

PARENT = """
imports: [toy_parts.py]
chainer:
  in: [sentence]
  pipe: [{id: judge, config_path: toy.yaml, in: [sentence], out: [verdict]}]
  out: [verdict]
"""


def chain(*steps, out):
    return {"chainer": {"in": ["x"], "pipe": list(steps), "out": out}}


def test_a_new_task_is_one_file_and_one_config(project):
    model = train_model(project)
    assert model.scores == evaluate_model(project) == {"main": {"examples": 7, "toy_accuracy": 100}}
    assert build_model("runs/toy")(["Good fine", "bad"]) == model(text=["good", "poor"]) == [1, 0]
    assert model([]) == []


def test_steps_ahead_of_the_model_run_once_a_set(project):
    train_model(project, {"chainer.split.log": "calls.txt"})
    assert Path("calls.txt").read_text().split() == ["81", "9", "7"]


def test_steps_choose_their_sets(project):
    Path("corpus.txt").write_text("unlabelled words\nmore text\nand more")
    corpus = {"data.train.corpus": {"class_name": "toy_corpus", "source": "corpus.txt"}}

    def vocabulary(overrides):
        run = train_model(project, overrides | {"data.holdout": 0}, overwrite=True).run_dir
        return json.loads((run / "model/vocabulary/words.json").read_text())

    assert {"unlabelled", "good"} <= set(vocabulary(corpus))
    assert "good" not in vocabulary(corpus | {"chainer.vocabulary.sets": "corpus"})
    with pytest.raises(UserError, match=r"train\.corpus has no column 'label'"):
        vocabulary(corpus | {"chainer.model.sets": ["main", "corpus"]})


def test_one_model_learns_from_sets_that_each_have_one_of_its_targets():
    for target, value in (("width", 2.0), ("height", -1.0)):
        records = [Record(str(n), str(n), {"x": n, target: value}) for n in range(8)]
        members = {"columns": ("x", target), "read": lambda self, path, found=records: found}
        register(f"test_{target}")(type("Constant", (Reader,), members))

    @register("test_two_means")
    class TwoMeans(Model):
        def __init__(self):
            super().__init__()
            self.means = torch.nn.Parameter(torch.zeros(2))

        def instances(self, x, width: float | None, height: float | None, rng):
            return [(n, value) for n, value in enumerate((width, height)) if value is not None]

        def forward(self, batch):
            return Loss(sum((self.means[n] - value) ** 2 for n, value in batch), len(batch))

        def predict(self, x):
            return [self.means.tolist()] * len(x)

    Path("unused").touch()
    sets = {
        name: {"class_name": f"test_{name}", "source": "unused"} for name in ("width", "height")
    }
    step = {"class_name": "test_two_means", "in": "x", "in_y": list(sets), "out": "y"}
    train = {"epochs": 60, "learning_rate": 0.2}
    model = train_model(chain(step, out="y") | {"data": {"train": sets}, "train": train})
    assert model([0]) == [pytest.approx([2, -1], abs=0.05)]


def test_columns_can_be_rewritten_and_unneeded_steps_stay_idle():
    @register("test_add")
    def add(values: list[int], *, amount: int) -> list[int]:
        assert amount > 0, "this step is not needed"
        return [value + amount for value in values]

    model = build_model(
        chain(
            {"id": "add", "class_name": "test_add", "amount": 2, "in": "x", "out": "x"},
            {"class_name": "test_add", "amount": 0, "in": "x", "out": "unused"},
            {"ref": "add", "in": "x", "out": "y"},
            out=["x", "y"],
        )
    )
    assert model([1, 2]) == ([3, 4], [5, 6])


def test_a_step_that_loses_rows_is_caught():
    register("test_lossy")(lambda values: values[1:])
    model = build_model(chain({"class_name": "test_lossy", "in": "x", "out": "y"}, out="y"))
    with pytest.raises(UserError, match=r"test_lossy.*each of 2 examples"):
        model([1, 2])


def test_an_estimator_must_save_what_it_learns():
    @register("test_forgetful")
    class Forgetful(Estimator):
        def fit(self, x): ...
        def __call__(self, x): ...

    step = {"class_name": "test_forgetful", "fit_on": "x", "in": "x", "out": "y"}
    with pytest.raises(UserError, match="has no method `save`"):
        build_model(chain(step, out="y"))


def test_a_childs_imports_do_not_replace_the_parents(project):
    train_model(project)
    Path("toy_parts.py").write_text(
        Path("toy_parts.py").read_text().replace(".split()", ".split('-')")
    )
    child = {"config_path": "runs/toy", "in": "x", "out": "label"}
    parents = {"class_name": "toy_split", "in": "x", "out": "words"}
    model = build_model(chain(child, parents, out=["label", "words"]) | {"imports": "toy_parts.py"})
    assert model(["good fine-"]) == ([1], [["good fine", ""]])


def test_a_built_in_name_is_not_replaced():
    with pytest.raises(ValueError, match="built-in"):
        register("squad_f1")


def test_a_child_is_trained_once_and_copied(project, cli):
    Path("parent.yaml").write_text(PARENT)
    cli("predict", "parent.yaml").fails_with("'toy' has not been trained")
    train_model("parent.yaml")
    finished = toy.manifest("runs/toy")["finished"]
    train_model("parent.yaml", overwrite=True)
    assert toy.manifest("runs/toy")["finished"] == finished

    project.write_text(toy.CONFIG.replace("5e-2", "1e-2"))
    cli("predict", "parent.yaml").fails_with("chainer.judge -> train.learning_rate")
    cli("train", "parent.yaml", "--overwrite").fails_with("train.learning_rate")

    shutil.rmtree("runs/toy")
    project.unlink()
    assert build_model("runs/parent")(["good", "bad"]) == [1, 0]


BORROWING = """
@register("toy_borrower")
class Borrower(Classifier):
    def __init__(self, lender: Classifier, head: Head):
        super().__init__(lender.featurizer, head)
"""


def test_a_child_within_the_parents_model_is_frozen(project, monkeypatch):
    with Path("toy_parts.py").open("a") as file:
        file.write(BORROWING)
    train_model(project, toy.NOISE | {"train.epochs": 1}, run_dir="lender")
    child = {"id": "lender", "config_path": "lender", "in": "text", "out": ["ids"]}
    model = {"class_name": "toy_borrower", "lender": {"ref": "lender"}, "in": "ids"}
    model |= {"head": {"class_name": "toy_head"}, "in_y": "label", "out": "predicted"}
    seen, update = [], Updater.update

    def watched(updater, *arguments):
        sums = update(updater, *arguments)
        borrowed, head = updater._model.featurizer, updater._model.head
        seen.append((borrowed.training, borrowed.table.weight.clone(), head.linear.weight.clone()))
        return sums

    monkeypatch.setattr(Updater, "update", watched)
    train_model(project, {"chainer.pipe": [child, model]})
    (has_dropout, *_), tables, heads = zip(*seen, strict=True)
    assert not has_dropout
    assert torch.equal(tables[-1], toy.saved_weights("lender")["featurizer.table.weight"])
    assert not torch.equal(heads[0], heads[-1])


def test_a_reference_of_the_wrong_kind_fails_the_check(project, cli):
    result = cli("check", project, "--set", "chainer.model.featurizer.vocabulary={ref: split}")
    result.fails_with("'split' is a toy_split. Refer to a Vocabulary")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["good"], "must be a list"),
        ([["a"], ["b"]], "one list for each"),
        ([["a", 5]], r"'text'\[1\]"),
    ],
)
def test_bad_calls(project, arguments, message):
    with pytest.raises(UserError, match=message):
        train_model(project)(*arguments)


def test_each_runs_a_step_on_the_items_of_lists(project):
    step = {"class_name": "toy_split", "in": ["texts"], "each": ["texts"], "out": ["words"]}
    chainer = {"in": ["texts"], "pipe": [step], "out": ["words"]}
    Path("each.json").write_text(json.dumps({"imports": ["toy_parts.py"], "chainer": chainer}))
    model = build_model("each.json")
    assert model([["a b", "c"], [], ["d"]]) == [[["a", "b"], ["c"]], [], [["d"]]]
    with pytest.raises(UserError, match="must hold a list"):
        model(["a b"])


def test_a_parent_can_take_a_childs_inner_column(project):
    toy.parent()
    settings = {"chainer.inner.out": ["words", "predicted"], "chainer.out": ["words", "predicted"]}
    assert train_model("parent.json", settings)(["Good FINE"]) == ([["good", "fine"]], [1])


def test_a_childs_overlap_with_the_parents_tests_is_told(project, cli):
    toy.parent()
    Path("part.tsv").write_text("".join(Path("train.tsv").read_text().splitlines(True)[:30]))
    assert (
        "was trained on the text or document of"
        in cli("train", "parent.json", "--test", "part.tsv").err
    )


def test_an_output_never_takes_the_name_of_another(project, cli):
    Path("two.yaml").write_text(
        toy.CONFIG.replace("  out: [predicted]\ntrain", "  out: [words, predicted]\ntrain")
    )
    parent = PARENT.replace("toy.yaml", "two.yaml").replace("[verdict]}", "[predicted, verdict]}")
    Path("parent.yaml").write_text(parent)
    cli("check", "parent.yaml").fails_with("or pick from words, predicted")
