"""What tasks share of their networks: the one transformer back end, word featurizers, and heads."""

COMPONENTS = {
    "transformer": "transformer.model:Transformer",
    "filtered_encoder": "transformer.filtering:FilteredEncoder",
    "sentence_encoder": "sentence_encoder:SentenceEncoder",
    "span_head": "layers.span_head:SpanHead",
    "word_features": "words.features:WordFeatures",
    "char_cnn": "words.characters:CharCnn",
    "char_bilstm": "words.characters:CharBiLstm",
    "frozen_vectors": "words.frozen:FrozenVectors",
    "transformer_words": "words.subwords:TransformerWords",
    "concatenation": "words.combining:Concatenation",
    "neighbours": "words.combining:Neighbours",
    "projection": "words.combining:Projection",
    "transferred": "words.transferred:Transferred",
    "multi_task": "multi_task:MultiTask",
    "lstm": "words.combining:Lstm",
}
