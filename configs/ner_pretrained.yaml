# Named entities with no training. ENCODER is any checkpoint with a token classification head.
variables:
  ENCODER: dslim/bert-base-NER
data:
  test:
    entities: {class_name: iob_reader, source: "uner:English-EWT/test", rename: {words: text}}
chainer:
  in: [text]
  in_y: [ner]
  pipe:
    - {id: tokenizer, class_name: entity_tokenizer, in: [text], out: [tokens]}
    - {id: tagger, class_name: ready_tagger, encoder: "{ENCODER}",
       in: [tokens], in_y: [ner], out: [predicted_ner, tag_scores]}
    - {id: spans, class_name: entity_spans,
       in: [text, tokens, predicted_ner, tag_scores], out: [entities]}
  out: [entities]
train:
  metrics:
    - {name: entity_f1, inputs: [ner, predicted_ner]}
