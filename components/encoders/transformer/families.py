"""The transformer families, and what tests have proven of each against its stock classes."""

from typing import Any, Literal, NamedTuple


class Family(NamedTuple):
    """How a family is run.

    Attributes:
        batching: `packed` is one row without padding. With `alone`, only sequences of one length
            share a pass, so that no padding can reach their outputs.
        sums_up_last: Whether it is the last token that has seen the whole text, as in a decoder.
        can_drop_blocks: Whether it saves and reloads with only some of its blocks.
        is_causal_lm: Whether its next token's logits are just its output layer's.
        is_like_bert: Whether all tokens attend to all, a block's attention ends in its first layer
            norm, and its classifier reads only the first token.
    """

    batching: Literal["packed", "padded", "alone"]
    sums_up_last: bool = False
    can_drop_blocks: bool = False
    is_causal_lm: bool = False
    is_like_bert: bool = False


_BERT = Family("packed", can_drop_blocks=True, is_like_bert=True)
_PADDED = Family("padded", can_drop_blocks=True)
_DECODER = Family("padded", sums_up_last=True, can_drop_blocks=True)

PROVEN = {
    **dict.fromkeys(("bert", "distilbert", "roberta", "xlm-roberta"), _BERT),
    **dict.fromkeys(("camembert", "electra"), _BERT),
    "modernbert": Family("packed", can_drop_blocks=True),
    # These compute attention in code of their own, which knows nothing of a packed row.
    **dict.fromkeys(("deberta", "deberta-v2", "mpnet", "rembert", "roformer"), _PADDED),
    **dict.fromkeys(("albert", "flaubert", "xlm"), Family("padded")),
    **dict.fromkeys(("convbert", "fnet"), Family("alone", can_drop_blocks=True)),
    **dict.fromkeys(("gpt2", "gpt_neox", "gptj"), _DECODER._replace(is_causal_lm=True)),
    **dict.fromkeys(("llama", "mistral", "qwen2", "qwen3"), _DECODER),
    "gpt_neo": Family("padded", sums_up_last=True, is_causal_lm=True),
    "bart": Family("padded", sums_up_last=True),
}
"""By `model_type`. Any other family runs `alone`, as its stock class does on a single text."""

_NEEDS_GLOBAL_ATTENTION = "its task heads choose tokens for global attention, which ours do not"
_CHANGES_WITH_LENGTH = "its attention changes with the length of what it has read"
_NEEDS_TARGET_TEXT = "it is an encoder-decoder that needs a target text"

REFUSED = {
    **dict.fromkeys(("longformer", "led"), _NEEDS_GLOBAL_ATTENTION),
    **dict.fromkeys(("big_bird", "bigbird_pegasus", "reformer"), _CHANGES_WITH_LENGTH),
    **dict.fromkeys(("t5", "mt5", "umt5", "longt5"), _NEEDS_TARGET_TEXT),
    "squeezebert": "it can't run without its pooling layer, which no head here uses",
    "xlnet": "it is padded on the left, and has no limit on its length",
}
"""The families that would not equal their stock classes here, and why."""


def proven_family(config: Any) -> Family | None:
    """The entry for a model's config. An encoder that is set up as a decoder has none."""
    family = PROVEN.get(config.model_type)
    is_decoder = getattr(config, "is_decoder", False) or getattr(config, "causal", False)
    return None if family and is_decoder and not family.sums_up_last else family
