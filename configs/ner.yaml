# Named entities in plain strings, with offsets and scores, by a fine-tuned multilingual transformer.
variables:
  ENCODER: google-bert/bert-base-multilingual-cased
data:
  train:
    entities: {class_name: entity_reader, source: "uner:English-EWT/train"}
  holdout: 0
  test:
    entities: {class_name: entity_reader, source: "uner:English-EWT/test"}
chainer:
  in: [text]
  in_y: [spans]
  pipe:
    - {id: tokenizer, class_name: entity_tokenizer, in: [text], out: [tokens]}
    - {id: gold, class_name: span_tags, in: [text, tokens, spans], out: [ner]}
    - id: tagger
      class_name: scoring_tagger
      featurizer:
        class_name: transformer_words
        encoder: {class_name: transformer, name: "{ENCODER}"}
      head: {class_name: tag_head}
      in: [tokens]
      in_y: [ner]
      out: [predicted_ner, tag_scores]
    - {id: entities, class_name: entity_spans,
       in: [text, tokens, predicted_ner, tag_scores], out: [entities]}
  out: [entities]
train:
  epochs: 3
  batch_size: 16
  learning_rate: 5e-5
  head_learning_rate: 1e-3
  metrics:
    - {name: entity_f1, inputs: [spans, entities]}
