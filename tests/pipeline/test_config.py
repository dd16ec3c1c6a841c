import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from pipeline import ROOT, UserError, build_model, train_model
from pipeline.config.extending import shipped_configs
from pipeline.config.overrides import Overrides
from pipeline.config.parsing import parse_value
from pipeline.config.tree import Origin, Place, Problems, plain, stamped
from pipeline.config.variables import Variables, escaped
from pipeline.runs.targets import load_config
from pipeline.studies.sweep_file import is_sweep, load_sweep
from tests.support import toy
from tests.support.docs import blocks

MAIN = Path(ROOT) / "configs" / "squad_mbert_en_ru.json"


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
    return name


def variant(text, name="variant.yaml"):
    return write(name, f"extends: squad_mbert_en_ru\n{text}")


def test_every_shipped_config_is_valid():
    benchmarks = set(Path(ROOT).glob("benchmarks/*.yaml"))
    sweeps = {path for path in benchmarks if is_sweep(str(path))}
    configs = [*shipped_configs().values(), *benchmarks - sweeps]
    assert len([load_config(path) for path in configs]) == 66


def test_every_benchmarks_sweep_that_needs_no_earlier_run_is_valid(shared):
    data = Overrides({"DATA": str(shared / "data")})
    sweeps = filter(is_sweep, map(str, sorted(Path(ROOT).glob("benchmarks/*.yaml"))))
    sweeps = [path for path in sweeps if "../runs/" not in Path(path).read_text()]
    assert [len(load_sweep(path, data).trials) for path in sweeps] == [9, 9, 30, 340, 7, 7, 96]


def test_json_and_yaml_mean_the_same():
    as_yaml = write("same.yaml", yaml.safe_dump(json.loads(MAIN.read_text()), sort_keys=False))
    assert load_config(as_yaml).dump() == load_config(MAIN).dump()


@pytest.mark.parametrize("suffix", ["json", "yaml"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows(suffix, encoding):
    path = Path(f"windows.{suffix}")
    path.write_bytes(MAIN.read_text().replace("\n", "\r\n").encode(encoding))
    assert load_config(path).dump() == load_config(MAIN).dump()


def test_yaml_scalars_mean_what_they_say():
    config = load_config(
        variant("train: {learning_rate: 3e-5, seed: 010}\ndata: {test: {en: {language: no}}}")
    )
    assert (config.train.learning_rate, config.train.seed) == (3e-5, 10)
    assert config.sets("test")[0].reader.settings["language"] == "no"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '{"train": {"epochs": 1, "epochs": 2}}'),
        ("a.yaml", "train:\n epochs: 1\n epochs: 2"),
    ],
)
def test_a_key_given_twice(cli, name, text):
    cli("check", write(name, text)).fails_with(name, "'epochs' is given twice")


def test_all_mistakes_are_told_at_once_with_the_nearest_names(cli):
    text = MAIN.read_text()
    for right, wrong in {
        '"span_decoder"': '"span_decodr"',
        '"squad_reader", "source": "squad:dev"': '"sqad_reader", "source": "squad:dev"',
        '"max_length"': '"max_lenght"',
        '"epochs"': '"epoch"',
        '"encoder": "{ENCODER}"': '"encoder": "{ENCODR}"',
        '"sberquad:dev"': '"sberquad:devv"',
    }.items():
        text = text.replace(right, wrong)
    result = cli("train", write("bad.json", text), "--set", "chainer.readr.dropout=0.2")
    result.fails_with(
        "7 problems",
        "bad.json: chainer.decoder.class_name",
        "no component 'span_decodr'. Did you mean 'span_decoder'",
        "data.test.en.class_name: no component 'sqad_reader'. Did you mean 'squad_reader'",
        "chainer.windows.max_lenght: unknown key. Did you mean 'max_length'",
        "train.epoch: unknown key. Did you mean 'epochs'",
        "{ENCODR} is not defined. Did you mean 'ENCODER'",
        "no part 'devv'. Did you mean 'dev'",
        "--set: chainer.readr.dropout: there is no 'readr'. Did you mean 'reader'",
    )
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("ENCODR=x", "Did you mean 'ENCODER'"),
        ("epochs=1", "Did you mean 'train.epochs'"),
        ("train.epoch=1", "--set: train.epoch: unknown key. Did you mean 'epochs'"),
        ("train.patiense=null", "Did you mean 'patience'"),
        ("train.epochs=three", 'expected a whole number, got "three"'),
        ("train.epochs=0", "minimum"),
        ("train.epochs", "KEY=VALUE"),
        ("variables=3", "a map of NAME: value"),
        ('chainer.reader.in=[windows, "{MORE}"]', "{MORE} is not defined"),
        ('chainer.pipe=["{STEP}"]', "{STEP} is not defined"),
        ('imports=["{HERE}/parts.py"]', "{HERE} is not defined"),
        ("train.epochs.x=1", "single value"),
        ("train.precision=bf-16", "Did you mean 'bf16'"),
        ("train.select_on=ru", "no effect without train.patience"),
        ("data.train.rus.fraction=0.1", "Did you mean 'ru'"),
        ("data.train.rus=null", "no such set to remove"),
        ("data.train.ru.fraction=10", "maximum"),
        ("data.test.ru.weight=2", "only a train set"),
        ("chainer.reader.class_name=squad_f1", "is a metric"),
        ("chainer.reader.sets=test", "may not learn from test.en"),
        ("chainer.reader.sets=en", "data.train.ru: no step learns from this set"),
        ("chainer.reader.sets=[en, rus]", "Did you mean 'ru'"),
        ("chainer.reader.in_y=null", "takes the columns [windows, answers]"),
        ("chainer.windows.in=[question, context]", "in the order [context, question]"),
        ("chainer.windows.fit_on=context", "Remove `fit_on`"),
        ("chainer.decoder.out=[answer, start, end, score, extra]", "gives 7 columns"),
        ("chainer.in=[context]", "needs 'question'"),
        ("chainer.decoder.id=../x", "does not match"),
        ("train.metrics.answer_em.name=answer_f1", "two are called 'answer_f1'"),
        ("train.metrics.squad_f1.version=3", "not allowed"),
    ],
)
def test_a_wrong_setting(cli, setting, message):
    cli("check", MAIN, "--set", setting).fails_with(message)


def test_a_window_shorter_than_its_overlap(cli):
    result = cli("check", MAIN, "--set", "MAX_LENGTH=10", "--set", "chainer.windows.overlap=14")
    result.fails_with("chainer.windows", "max_length 10", "overlap of 14")


def test_early_stopping_needs_validation_data(cli):
    result = cli("check", MAIN, "--set", "train.patience=2", "--set", "data.holdout=0")
    result.fails_with("needs a validation set")


def test_setting_an_unused_variable_is_no_silent_no_op(cli):
    cli("check", variant("variables: {SPARE: 1}"), "--set", "SPARE=2").fails_with("no setting uses")


def test_cycles(cli):
    write("b.yaml", "extends: a.yaml")
    cli("check", write("a.yaml", "extends: b.yaml")).fails_with("a.yaml -> b.yaml -> a.yaml")
    looped = variant('variables: {ENCODER: "{A}", A: "x{ENCODER}"}')
    cli("check", looped).fails_with("ENCODER -> A -> ENCODER")
    nested = "chainer: {in: x, out: y, pipe: [{config_path: c.yaml, in: x, out: y}]}"
    cli("check", write("c.yaml", nested)).fails_with("contains itself")


def test_an_error_names_the_file_that_holds_the_key(cli):
    variant("train: {epocs: 1}", "parent.yaml")
    result = cli("check", write("child.yaml", "extends: parent.yaml\ntrain: {batch_size: big}"))
    result.fails_with("parent.yaml: train.epocs", "child.yaml: train.batch_size")


@pytest.mark.parametrize(
    "text",
    [
        "a: &a [*a]",
        "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30)),
        "a0: &a0 {x: 1}\n"
        + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(40)),
        "a: " + "[" * 2000,
        "a: !!python/object/apply:os.getcwd []",
        "variables: {V0: xx, "
        + "".join(f'V{n + 1}: "{{V{n}}}{{V{n}}}", ' for n in range(40))
        + "}",
        "#" * 2**21,
        "",
        "chainer: [1]",
        "chainer: {in: a, out: a, pipe: [{class_name: [1], id: {a: b}, in: 3}]}\ndata: [1]",
    ],
    ids=range(10),
)
def test_runaway_or_shapeless_configs_are_refused(cli, text):
    cli("check", write("odd.yaml", text)).fails_with("odd.yaml")


def test_extends_merges_maps_by_key_and_steps_by_id():
    config = load_config(
        write(
            "variant.yaml",
            """
            extends: squad2_mbert
            data: {test: {en: {limit: 5}}}
            chainer:
              pipe:
                - {id: second, class_name: qa_windows, tokenizer: {ENCODER},
                   in: [context, question], out: spare}
                - {id: reader, dropout: 0.3}
                - {id: threshold, class_name: null}
            train: {learning_rate: null, batch_size: 4}
            """,
        )
    )
    assert [step.id for step in config.steps] == ["windows", "second", "reader", "decoder"]
    assert config.steps[2].part.settings["dropout"] == 0.3
    assert config.steps[1].part.settings["tokenizer"] == config.variables["ENCODER"]
    assert (config.train.epochs, config.train.batch_size) == (3, 4)
    assert (config.sets("test")[0].keys.source, config.sets("test")[0].keys.limit) == (
        "squad2:dev",
        5,
    )


def test_paths_are_relative_to_where_they_were_written(tmp_path):
    variant(
        "variables: {DATA: d}\n"
        'data: {train: {en: {source: en.json}, ru: {source: "{DATA}/ru.json"}}}',
        "base/parent.yaml",
    )
    child = write(
        "other/child.yaml", "extends: ../base/parent.yaml\ndata: {test: {en: {source: t}}}"
    )

    def sources(**settings):
        sets = load_config(child, Overrides(settings)).declared_sets[:3]
        return [Path(spec.keys.source).relative_to(tmp_path).as_posix() for spec in sets]

    assert sources() == ["base/en.json", "base/d/ru.json", "other/t"]
    assert sources(DATA="here")[1] == "here/ru.json"


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1", 1),
        ("2e-5", 2e-5),
        ("no", "no"),
        ("false", False),
        ("null", None),
        ("'1'", "1"),
        ("[a, 2]", ["a", 2]),
        ("a: b #c", "a: b #c"),
        ("{DATA}/x", "{DATA}/x"),
    ],
)
def test_set_values_are_typed(text, value):
    parsed = plain(parse_value(text))
    assert (parsed, type(parsed)) == (value, type(value))


@given(st.text("{}A_ 1"))
def test_escaped_text_survives_substitution(text):
    problems = Problems()
    written = stamped(escaped(text), Origin("", Path()))
    assert Variables({}, problems).substitute(written, Place("")) == text
    assert not problems


def test_a_config_of_another_framework_is_one_problem(cli):
    Path("theirs.json").write_text(blocks("deeppavlov.md", "json")[0])
    result = cli("check", "theirs.json")
    result.fails_with("not a config of this framework", "dataset_reader")
    assert len(result.err.splitlines()) == 1


def test_an_untrained_dict_names_the_python_call(project):
    config = {"extends": str(project)}
    with pytest.raises(UserError, match="Pass it to `train_model` first"):
        build_model(config)
    assert train_model(config)(["good"]) == build_model(config)(["good"])


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("source: train.tsv", "sorce: train.tsv"),
        ("out: [words]", "outt: [words]"),
        ("out: [words]", "out: [tokens]"),
        ("toy_reader, source: train", "toy_raeder, source: train"),
        ("{ref: vocabulary}", "{ref: vocabulery}"),
        ("  featurizer:", "  featuriser:"),
        ("variables: {SIZE", "variables: {WIDTH"),
    ],
)
def test_one_mistake_is_one_problem(project, cli, right, wrong):
    project.write_text(toy.CONFIG.replace(right, wrong))
    result = cli("check", project)
    assert (result.code, len(result.err.splitlines())) == (2, 1), result.err


def test_all_mistakes_of_wiring_are_told_at_once(cli):
    text = MAIN.read_text().replace('"in": ["windows"]', '"in": ["window"]')
    text = text.replace(
        '"squad_em", "inputs": ["answers", "answer"]', '"squad_em", "inputs": ["answers", "scor"]'
    )
    cli("check", write("bad.json", text)).fails_with(
        "2 problems",
        "chainer.reader.in: nothing before it produces 'window'. Did you mean 'windows'",
        "squad_em.inputs: nothing before it produces 'scor'. Did you mean 'score'",
    )


def test_a_change_to_a_misspelt_step(cli):
    text = "extends: pos_small\nchainer: {pipe: [{id: taggr, head: {class_name: tag_head}}]}"
    cli("check", write("a.yaml", text)).fails_with("a.yaml: chainer.taggr", "Did you mean 'tagger'")


def test_a_replaced_component_may_lack_inherited_keys_but_not_written_ones(cli):
    step = "{id: tagger, featurizer: {class_name: word_features}}"
    text = f"extends: pos_small\nchainer: {{pipe: [{step}]}}"
    path = write("a.yaml", text)
    assert load_config(path).model_step.part.settings["featurizer"].settings["dropout"] == 0.4
    cli("check", path, "--set", "chainer.tagger.featurizer.over.units=3").fails_with("unknown key")
    write("a.yaml", text.replace("word_features", "word_features, over: 1"))
    cli("check", path).fails_with("featurizer.over: unknown key")
