"""Extractive question answering."""

COMPONENTS = {
    "squad_reader": "squad_reader:SquadReader",
    "qa_windows": "windows:QaWindows",
    "bert_reader": "bert_reader:BertReader",
    "span_decoder": "decoder:SpanDecoder",
    "no_answer_threshold": "no_answer:NoAnswerThreshold",
    "squad_em": "metrics:SquadExactMatch",
    "squad_f1": "metrics:SquadF1",
    "answer_em": "metrics:AnswerExactMatch",
    "answer_f1": "metrics:AnswerF1",
}
