"""What several tasks need of text: file formats, tokens, and the scores of labels and numbers."""

COMPONENTS = {
    "text_reader": "text_reader:TextReader",
    "word_tokenizer": "tokenizers:word_tokenizer",
    "whitespace_tokenizer": "tokenizers:whitespace_tokenizer",
    "normaliser": "normaliser:Normaliser",
    "accuracy": "label_metrics:Accuracy",
    "binary_f1": "label_metrics:BinaryF1",
    "macro_precision": "label_metrics:MacroPrecision",
    "macro_recall": "label_metrics:MacroRecall",
    "macro_f1": "label_metrics:MacroF1",
    "weighted_f1": "label_metrics:WeightedF1",
    "matthews": "label_metrics:Matthews",
    "micro_f1": "label_metrics:MicroF1",
    "f1_by_label": "label_metrics:F1ByLabel",
    "pearson": "number_metrics:Pearson",
    "spearman": "number_metrics:Spearman",
    "rmse": "number_metrics:Rmse",
}

FORMATS = {
    ".csv": "formats.separated:SeparatedTable",
    ".tsv": "formats.separated:SeparatedTable",
    ".xlsx": "formats.excel:ExcelTable",
    ".parquet": "formats.parquet:ParquetTable",
    ".json": "formats.json_files:JsonList",
    ".txt": "formats.text_lines:TextLines",
}
