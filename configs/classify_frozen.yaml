# Logistic regression on the vectors of a frozen transformer, which reads each text once.
extends: classify_tfidf.yaml
variables:
  ENCODER: sentence-transformers/all-MiniLM-L6-v2
chainer:
  pipe:
    - {id: features, class_name: sentence_encoder, encoder: "{ENCODER}", fit_on: null}
    - {id: linear, loss: logistic, c: 50}
