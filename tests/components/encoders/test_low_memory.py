"""`train.lora_rank` and `train.gradient_checkpointing`."""

from pathlib import Path

import pytest
import torch
import transformers
from safetensors.torch import load_file

from components.encoders.transformer.model import Transformer
from pipeline import UserError, train_model
from pipeline.training.checkpoints import Checkpoints
from tests.support import dialogues, language, tiny
from tests.support.language import write

FAMILIES = ["bert", "distilbert", "electra", "modernbert", "deberta-v2", "mpnet", "gpt2"]
TEXTS = ["the key", "Oslo hosts the fair now " * 4]


def gradients_and_saved_values(encoder):
    sizes = []

    def count(tensor):
        sizes.append(0 if isinstance(tensor, torch.nn.Parameter) else tensor.numel())
        return tensor

    torch.manual_seed(0)
    with torch.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor):
        vectors = encoder.train()(encoder.encode(TEXTS)).values
    weights = [weight for weight in encoder.parameters() if weight.requires_grad]
    return torch.autograd.grad(vectors.sin().sum(), weights, materialize_grads=True), sum(sizes)


@pytest.mark.parametrize("family", FAMILIES)
def test_checkpointing_keeps_less_and_gives_the_same_gradients(family, tmp_path):
    encoder = Transformer(tiny.of_any_family(family, tmp_path))
    expected, kept = gradients_and_saved_values(encoder)
    with encoder.gradient_checkpointing():
        found, fewer = gradients_and_saved_values(encoder)
    torch.testing.assert_close(found, expected)
    assert fewer < kept / 3 and gradients_and_saved_values(encoder)[1] == kept


@pytest.mark.parametrize("family", FAMILIES)
def test_merged_adapters_are_an_ordinary_model_with_the_same_outputs(family, tmp_path):
    encoder = Transformer(tiny.of_any_family(family, tmp_path))
    batch, names = encoder.encode(TEXTS), list(encoder.state_dict())
    before = encoder.eval()(batch).values
    with encoder.low_rank_training(2) as low_rank, encoder.gradient_checkpointing():
        gradients, _ = gradients_and_saved_values(encoder)
        assert len(gradients) == len(low_rank.adapters) and len(low_rank.frozen) == len(names)
        assert all(gradient.any() for gradient in gradients[1::2])
        for weight in low_rank.adapters:
            torch.nn.init.normal_(weight, std=0.05)
        adapted = encoder.eval()(batch).values
    assert list(encoder.state_dict()) == names and not torch.allclose(adapted, before, atol=0.01)
    torch.testing.assert_close(encoder(batch).values, adapted, atol=1e-3, rtol=1e-3)


def test_lora_learns_checkpoints_little_and_resumes_exactly(encoders, monkeypatch):
    settings = {"ENCODER": encoders["roberta"], "train.lora_rank": 8, "train.batch_size": 8}
    settings |= {"train.learning_rate": 3e-4, "train.epochs": 12, "train.checkpoint_every": 20}
    data = {
        "train": write("a.csv", language.table(120)),
        "test": write("b.csv", language.table(20, 1)),
    }
    whole = train_model("classify_transformer", settings, **data, run_dir="whole")
    assert whole.scores["b"]["accuracy"] >= 65  # of three topics
    save = Checkpoints.save

    def save_and_stop(self, progress):
        save(self, progress)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoints, "save", save_and_stop)
        train_model("classify_transformer", settings, **data, run_dir="parts")
    names = load_file(next(Path("parts").rglob("step-20/weights.safetensors")))
    assert all("lora_" in name or "network" not in name for name in names)
    settings["train.gradient_checkpointing"] = True
    train_model("classify_transformer", settings, **data, run_dir="parts", resume=True)
    folders = [Path(run, "model/classifier/featurizer") for run in ("whole", "parts")]
    first, second = (load_file(folder / "model.safetensors") for folder in folders)
    torch.testing.assert_close(first, second, atol=0, rtol=0)
    assert transformers.AutoModel.from_pretrained(folders[0]).state_dict().keys() >= first.keys()


@pytest.mark.parametrize("family", ["bert", "modernbert", "deberta-v2", "mpnet"])
@pytest.mark.parametrize("config", ["squad_mbert_en", "ner", "lm_masked", "sgd_tracker"])
def test_every_task_takes_both_on_todays_encoders(config, family, tmp_path):
    rows = [("Oslo hosts the fair", "What", "fair"), ("the key is brass", "What", "brass")]
    train = {
        "squad_mbert_en": lambda: tiny.write_questions("a.jsonl", rows),
        "ner": lambda: write("a.iob", language.iob(4)),
        "lm_masked": lambda: write("a.txt", language.text(20)),
        "sgd_tracker": lambda: dialogues.folder("made", dialogues.sample(1, 0)),
    }[config]()
    folder = tiny.of_any_family(family, tmp_path / "encoder", "AutoModelForMaskedLM")
    settings = {"ENCODER": folder, "train.max_steps": 2, "data.holdout": 0, "train.patience": None}
    settings |= {"train.lora_rank": 2, "train.gradient_checkpointing": True}
    run = train_model(config, settings | {"train.learning_rate": 1e-3}, train=train).run_dir
    before, after = (
        transformers.AutoModel.from_pretrained(path).state_dict()
        for path in (folder, next(run.rglob("model.safetensors")).parent)
    )
    changed = [n for n in before if "pooler" not in n and not torch.equal(before[n], after[n])]
    assert changed and all("layer" in name and name.endswith("weight") for name in changed)


def test_they_are_refused_without_a_transformer_to_fine_tune():
    with pytest.raises(UserError, match="no pretrained layer is fine-tuned"):
        train_model("pos_small", {"train.lora_rank": 4})
