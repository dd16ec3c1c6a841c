# A classifier that needs no training. ENCODER is any checkpoint with a classification head.
extends: classify_tfidf.yaml
variables:
  ENCODER: distilbert/distilbert-base-uncased-finetuned-sst-2-english
  LABELS: null     # your own labels, for an NLI checkpoint
data:
  train: null
  holdout: null
  test: {table: {fraction: 0}}     # until you name a file
chainer:
  pipe:
    - {id: features, class_name: null}
    - {id: linear, class_name: null}
    - {id: classifier, class_name: ready_classifier, encoder: "{ENCODER}", labels: "{LABELS}",
       in: [text], in_y: [label], out: [predicted, probabilities, logits]}
