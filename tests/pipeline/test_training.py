import copy
import math
import random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from pipeline import Loss, Model, train_model
from pipeline.config.sections import TrainSettings
from pipeline.hardware import Hardware, best_precision
from pipeline.training.batches import Examples, make_epoch, passes, sampled
from pipeline.training.schedules import learning_rate
from pipeline.training.updates import Updater
from tests.support import toy
from tests.support.tiny import DEVICE


class NextWord(Model):
    def __init__(self, tied=False):
        super().__init__()
        self.table = nn.Embedding(200, 6, padding_idx=0)
        self.output = nn.Linear(6, 200)
        if tied:
            self.output.weight = self.table.weight

    def instances(self, words, rng):
        return [words] if words else []

    def size(self, words):
        return len(words)

    def forward(self, batch):
        words = torch.tensor([word for row in batch for word in row], device=DEVICE)
        logits = self.output(self.table(words))
        return Loss(nn.functional.cross_entropy(logits, words // 2, reduction="sum"), len(words))


def random_batches(count):
    rng = random.Random(0)
    return [[rng.sample(range(150), rng.randint(1, 9)) for _ in range(6)] for _ in range(count)]


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("clip_norm", [0.05, 100.0])
def test_unequal_passes_and_sparse_rows_give_plain_adamw(tied, clip_norm):
    torch.manual_seed(0)
    ours = NextWord(tied).to(DEVICE)
    plain = copy.deepcopy(ours)
    settings = TrainSettings(
        batch_size=4, max_tokens=11, weight_decay=0.3, clip_norm=clip_norm, precision="fp32"
    )
    updater = Updater(ours, settings, Hardware(settings))
    groups = [
        {"params": [p for p in plain.parameters() if p.ndim > 1], "weight_decay": 0.3},
        {"params": [plain.output.bias], "weight_decay": 0},
    ]
    adamw = torch.optim.AdamW(groups, lr=0.01)
    for batch in random_batches(30):
        total, items = plain(batch)
        (total / items).backward()
        nn.utils.clip_grad_norm_(plain.parameters(), clip_norm)
        adamw.step()
        adamw.zero_grad()
        assert updater.update(batch, 0.01).tolist() == pytest.approx(
            [total.item(), items], rel=1e-5
        )
    torch.testing.assert_close(ours.state_dict(), plain.state_dict())
    # Adam's updates hide the gradient's scale. Its first moment shows it.
    moment = adamw.state[plain.output.bias]["exp_avg"]
    torch.testing.assert_close(updater.optimizer.state()["output.bias/exp_avg"], moment)


@pytest.mark.parametrize(("first", "second"), [("fp32", "fp16"), ("fp16", "fp32")])
def test_optimizer_state_moves_between_the_row_and_dense_forms(first, second):
    def updater(model, precision):
        settings = TrainSettings(precision=precision)
        return Updater(model, settings, Hardware(settings))

    torch.manual_seed(0)
    model = NextWord().to(DEVICE)
    before = updater(model, first)
    *warm_up, last = random_batches(12)
    for batch in warm_up:
        before.update(batch, 0.01)
    moved = copy.deepcopy(model)
    moved.table.sparse = False
    after = updater(moved, second)
    after.optimizer.load_state(before.optimizer.state())
    before.update(last, 0.01)
    after.update(last, 0.01)
    torch.testing.assert_close(moved.table.weight, model.table.weight, atol=2e-4, rtol=0)


@given(st.lists(st.integers(1, 50), min_size=1), st.integers(1, 9), st.integers(1, 120))
def test_passes_keep_every_instance_within_the_budget(sizes, most, budget):
    cuts = passes(sizes, int, most, budget)
    assert [size for cut in cuts for size in cut] == sizes
    assert all(len(cut) <= most and (sum(cut) <= budget or len(cut) == 1) for cut in cuts)


def test_an_epoch_follows_the_weights_and_counts_what_it_leaves_out():
    sets = [Examples("a", [["x", "y", ""]], 2), Examples("b", [list("0123456789")], 0.5)]
    first, again, second = (make_epoch(NextWord(), sets, 0, number) for number in (0, 0, 1))
    assert first == again != second
    assert (first.instances.count("x"), len(first.instances)) == (2, 9)
    assert first.left_out == {"a": 1, "b": 0}


@pytest.mark.parametrize("warmup", [0.4, 2])
def test_the_schedule(warmup):
    rates = [learning_rate(TrainSettings(learning_rate=6, warmup=warmup), s, 5) for s in range(5)]
    assert rates == [3, 6, 6, 4, 2]


def test_bf16_only_where_the_cpu_has_it(monkeypatch):
    for has_it, precision in ((True, "bf16"), (False, "fp32")):
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda v=has_it: {"avx512_bf16": v})
        assert best_precision(torch.device("cpu")) == precision


def weights_after(project, overrides):
    return toy.saved_weights(train_model(project, overrides, overwrite=True).run_dir)


def test_the_seed_decides_the_weights(project):
    first, same, other = (weights_after(project, toy.NOISE | {"train.seed": s}) for s in (1, 1, 2))
    torch.testing.assert_close(first, same, atol=0, rtol=0)
    assert not torch.equal(first["head.linear.weight"], other["head.linear.weight"])


def test_accumulation_is_a_larger_batch(project):
    accumulated = weights_after(project, {"train.batch_size": 2, "train.accumulation": 4})
    torch.testing.assert_close(accumulated, weights_after(project, {}))


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_half_precision_learns(project, precision):
    assert (
        train_model(project, {"train.precision": precision}).scores["main"]["toy_accuracy"] == 100
    )


def test_max_steps_alone_runs_as_many_epochs_as_it_takes(project):
    run = train_model(project, {"train.epochs": None, "train.max_steps": 50}).run_dir
    assert toy.manifest(run)["progress"]["step"] == 50
    assert toy.logged(run, "train")[-1]["learning_rate"] == pytest.approx(5e-2 / 45)


def test_a_run_that_ends_before_its_first_validation(project):
    model = train_model(project, {"train.patience": 2, "train.validate_every": 1000})
    assert model.scores["main"]["toy_accuracy"] == 100
    assert [line["step"] for line in toy.logged(model.run_dir, "valid")] == [33]


@pytest.mark.parametrize(("metric", "best"), [("toy_accuracy", max), ("toy_errors", min)])
def test_early_stopping_keeps_the_best_weights_of_the_chosen_sets(project, metric, best):
    toy.write_examples("flipped.tsv", 40, seed=2, flipped=True)
    flipped = {"class_name": "toy_reader", "source": "flipped.tsv"}
    model = train_model(
        project,
        {
            "data.valid": {"flipped": flipped, "honest": flipped | {"source": "test.tsv"}},
            "data.test.main": flipped,
            "train.metrics.0.name": metric,
            "train.validate_every": 2,
            "train.patience": 4,
            "train.select_on": "flipped",
        },
    )
    lines = [line for line in toy.logged(model.run_dir, "valid") if line["set"] == "flipped"]
    history = [line[metric] for line in lines]
    assert len(history) == history.index(best(history)) + 5 < math.ceil(36 / 2)
    assert model.scores["main"][metric] == best(history) != history[-1]


def test_heads_can_learn_faster_than_what_is_pretrained():
    class Adapted(NextWord):
        def pretrained_layers(self):
            return [[self.table.weight]]

    model = Adapted().to(DEVICE)
    before = copy.deepcopy(model)
    settings = TrainSettings(learning_rate=1e-3, head_learning_rate=0.05, weight_decay=0)
    Updater(model, settings, Hardware(settings)).update(random_batches(1)[0], 1e-3)
    # Adam's first step moves a weight by just its rate.
    pairs = zip(model.parameters(), before.parameters(), strict=True)
    moves = [(new - old).abs().max().item() for new, old in pairs]
    assert moves == pytest.approx([1e-3, 0.05, 0.05], rel=0.01)


class Layered(Model):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(*(nn.Linear(2, 2, bias=False) for _ in range(4)))

    def pretrained_layers(self):
        return [[layer.weight] for layer in self.layers[:3]]

    def forward(self, batch):
        return Loss(self.layers(torch.ones(2, device=DEVICE)).sum(), 1)


@pytest.mark.parametrize(
    ("settings", "step", "moves"),
    [
        ({"layer_decay": 0.5}, 0, [0.25, 0.5, 1, 1]),
        ({"frozen_layers": 2}, 0, [0, 0, 1, 1]),
        ({"unfreeze_every": 10}, 9, [0, 0, 0, 1]),
        ({"unfreeze_every": 10}, 20, [0, 1, 1, 1]),
        ({"unfreeze_every": 10, "frozen_layers": 1}, 99, [0, 1, 1, 1]),
    ],
)
def test_what_holds_pretrained_layers_back(settings, step, moves):
    torch.manual_seed(0)
    model, settings = (
        Layered().to(DEVICE),
        TrainSettings(weight_decay=0, precision="fp32", **settings),
    )
    before, updater = copy.deepcopy(model), Updater(model, settings, Hardware(settings))
    updater.freeze_schedule.prepare(step)
    updater.update([None], 0.01)
    pairs = zip(model.parameters(), before.parameters(), strict=True)
    assert [100 * (a - b).abs().max().item() for a, b in pairs] == pytest.approx(moves, abs=1e-3)


@pytest.mark.parametrize(
    ("sampling", "counts"),
    [(None, [900, 100]), ("uniform", [500, 500]), (2, [750, 250]), ({"a": 1, "b": 4}, [200, 800])],
)
def test_each_sets_share_of_an_epoch(sampling, counts):
    sets = [Examples("train.a", [[[1]] * 900]), Examples("train.b", [[[2]] * 100])]
    instances = make_epoch(NextWord(), sampled(sets, sampling), 0, 0).instances
    assert [instances.count([1]), instances.count([2])] == counts
