"""Tiny random encoders, each with its family's kind of tokenizer, and QA data to match."""

import json
import string
from pathlib import Path

import tokenizers
import torch
import transformers

from pipeline import ROOT

DEVICE = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
PACKED = ("bert", "distilbert", "roberta", "xlm-roberta")
FAMILIES = (*PACKED, "electra")
DEMO = Path(ROOT) / "configs" / "demo"
WORDS = ["the", "key", "is", "brass", "now", "filler", "Oslo", "hosts", "fair", "What", "杭州"]
LETTERS = sorted(
    set(string.ascii_letters + string.digits + string.punctuation + "图书馆在杭州西边。")
    | {chr(code) for code in range(ord("А"), ord("я") + 1)}
)
ROBERTA_SPECIALS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]


def tokenizer(family):
    if family == "roberta":
        bpe = tokenizers.ByteLevelBPETokenizer()
        bpe.train_from_iterator([" ".join(WORDS)] * 3, special_tokens=ROBERTA_SPECIALS)
        model = json.loads(bpe.to_str())["model"]
        return transformers.RobertaTokenizer(model["vocab"], list(map(tuple, model["merges"])))
    if family == "xlm-roberta":
        pieces = [*ROBERTA_SPECIALS, "▁", *LETTERS, *(f"▁{word}" for word in WORDS), "杭州"]
        return transformers.XLMRobertaTokenizer([(piece, -1.0) for piece in pieces])
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS, *LETTERS]
    pieces += [f"##{letter}" for letter in LETTERS]
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    return transformers.BertTokenizer(vocabulary, do_lower_case=False)


def encoder(family, folder, width=32):
    words = tokenizer(family)
    sizes = {"hidden_size": width, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes |= {"hidden_dim" if family == "distilbert" else "intermediate_size": 2 * width}
    if "roberta" in family:
        sizes |= {"type_vocab_size": 1, "max_position_embeddings": 514}
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=len(words),
        pad_token_id=words.pad_token_id,
        initializer_range=0.1,
        **sizes,
    )
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    words.save_pretrained(folder)
    return str(folder)


_BART_SIZES = {"decoder_layers": 3, "decoder_attention_heads": 2}
_OWN_SIZES = {
    "albert": {"embedding_size": 16},
    "bart": _BART_SIZES | {"encoder_ffn_dim": 32, "decoder_ffn_dim": 32},
    "convbert": {"embedding_size": 16},
    "distilbert": {"hidden_dim": 32},
    "electra": {"embedding_size": 16},
    "flaubert": {"pad_index": 0, "layerdrop": 0.0},
    "gpt_neo": {"attention_types": [[["global"], 1], [["local"], 2]], "window_size": 4},
    "gptj": {"rotary_dim": 4},
    "mobilebert": {"embedding_size": 8, "intra_bottleneck_size": 8, "true_hidden_size": 8},
    "modernbert": {"local_attention": 4, "cls_token_id": 2, "sep_token_id": 3},
    "opt": {"ffn_dim": 32, "word_embed_proj_dim": 16},
    "rembert": {"input_embedding_size": 16, "output_embedding_size": 16},
    "roformer": {"embedding_size": 16},
    "xlm": {"pad_index": 0},
}


def of_any_family(family, folder, auto_class="AutoModel", labels=None, **settings):
    """Three random blocks, under BERT's kind of tokenizer."""
    words = tokenizer("bert")
    sizes = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2}
    sizes |= {"num_key_value_heads": 2, "intermediate_size": 32, "initializer_range": 0.3}
    ids = {"vocab_size": len(words), "pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
    if labels:
        settings["id2label"] = dict(enumerate(labels))
        settings["label2id"] = {label: number for number, label in enumerate(labels)}
    settings |= sizes | ids | _OWN_SIZES.get(family, {})
    config = transformers.AutoConfig.for_model(family, **settings)
    torch.manual_seed(0)
    getattr(transformers, auto_class).from_config(config).save_pretrained(folder)
    words.save_pretrained(folder)
    return str(folder)


def gpt(folder, width=32):
    words = tokenizer("roberta")
    sizes = {"n_embd": width, "n_layer": 2, "n_head": 2, "n_positions": 64}
    config = transformers.GPT2Config(
        vocab_size=len(words), bos_token_id=0, eos_token_id=2, initializer_range=0.2, **sizes
    )
    torch.manual_seed(0)
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    words.save_pretrained(folder)
    return str(folder)


def write_questions(path, rows):
    """Rows of (context, question, answer or None) as JSON Lines."""
    lines = []
    for number, (context, question, answer) in enumerate(rows):
        texts = [answer] if answer else []
        answers = {"text": texts, "answer_start": [context.find(text) for text in texts]}
        row = {"id": number, "context": context, "question": question, "answers": answers}
        lines.append(json.dumps(row))
    Path(path).write_text("\n".join(lines))
    return str(path)
