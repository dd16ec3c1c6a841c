from itertools import pairwise, product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics import f1_score, precision_score, recall_score

from components.tagging import crf
from components.tagging.entities import EntityF1
from components.tagging.heads import CrfHead
from pipeline import Packing, Vectors

CPU = torch.device("cpu")
TAGS = st.sampled_from(["O", "B-PER", "I-PER", "E-PER", "S-PER", "B-LOC", "I-LOC", "I-A-B"])
GOLD = st.lists(st.sampled_from([0, 1, 2, None]), min_size=1, max_size=4)


@given(st.lists(GOLD, min_size=1, max_size=3), st.integers(0, 99))
def test_the_crf_equals_a_search_of_every_path(sentences, seed):
    torch.manual_seed(seed)
    packing = Packing([len(gold) for gold in sentences], CPU)
    values, transitions = 3 * torch.randn(sum(packing.lengths), 3), torch.randn(4, 4)
    loss, best = 0, []
    for gold, of_sentence in zip(sentences, values.split(packing.lengths), strict=True):
        paths = {
            path: sum(of_sentence[at, tag] for at, tag in enumerate(path))
            + sum(transitions[step] for step in pairwise([3, *path, 3]))
            for path in product(range(3), repeat=len(gold))
        }
        right = [
            s for p, s in paths.items() if all(g in (t, None) for g, t in zip(gold, p, strict=True))
        ]
        loss += torch.stack(list(paths.values())).logsumexp(0) - torch.stack(right).logsumexp(0)
        best += max(paths, key=paths.get)
    allowed = torch.tensor(
        [[g in (t, None) for t in range(3)] for sentence in sentences for g in sentence]
    )
    scores = Vectors(values, packing)
    total = crf.negative_log_likelihood(scores, transitions, allowed)
    torch.testing.assert_close(total, loss, atol=1e-3, rtol=0)
    assert crf.viterbi(scores, transitions).tolist() == best


@pytest.mark.parametrize(("training", "allowed"), [("O B-X I-X", False), ("O I-X B-X", True)])
def test_an_entity_begins_with_i_only_if_the_training_data_does_so(training, allowed):
    torch.manual_seed(0)
    head = CrfHead()
    head.build(8)
    head.survey([training.split()])
    [tags] = head.predict(Vectors(10 * torch.randn(300, 8), Packing([300], CPU)))
    assert (("O", "I-X") in pairwise(tags)) == allowed


@pytest.mark.filterwarnings("ignore")
@given(st.lists(st.lists(st.tuples(TAGS, TAGS), max_size=7), max_size=4))
def test_entity_f1_equals_seqevals(sentences):
    sentences = [*sentences, [("B-PER", "O")]]
    gold, predicted = (
        [[pair[side] for pair in sentence] for sentence in sentences] for side in (0, 1)
    )
    score = EntityF1()(gold, predicted)
    expected = [
        100 * measure(gold, predicted) for measure in (f1_score, precision_score, recall_score)
    ]
    assert [score.value, score.parts["precision"], score.parts["recall"]] == pytest.approx(expected)


def test_bare_tags_keep_their_kind():
    assert EntityF1()([["PER", "O"]], [["LOC", "O"]]).value == 0
    assert EntityF1()([["PER", "PER", "LOC"]], [["PER", "PER", "O"]]).value == pytest.approx(
        200 / 3
    )
