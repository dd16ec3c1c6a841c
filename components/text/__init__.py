"""What several tasks need of text: file formats, tokens, and the scores of labels."""

COMPONENTS = {
    "text_reader": "text_reader:TextReader",
    "word_tokenizer": "tokenizers:word_tokenizer",
    "whitespace_tokenizer": "tokenizers:whitespace_tokenizer",
    "normaliser": "normaliser:Normaliser",
    "accuracy": "label_metrics:Accuracy",
    "macro_f1": "label_metrics:MacroF1",
    "weighted_f1": "label_metrics:WeightedF1",
}
