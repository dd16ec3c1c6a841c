# odqa's search alone, without its reader. DATA is the data folder.
extends: ../configs/odqa.yaml
variables: {DATA: data}
data:
  train: {documents: {source: "{DATA}/squad/dev-v1.1.json.gz"}}
  test: {questions: {source: "{DATA}/squad/dev-v1.1.json.gz", limit: null}}
chainer:
  pipe:
    - {id: top, class_name: null}
    - {id: lookup, class_name: null}
    - {id: reader, class_name: null}
    - {id: chooser, class_name: null}
    - {id: bm25, in: [question], out: [bm25_hits]}
    - {id: bm25_lookup, ref: store, in: [bm25_hits], out: [bm25_passages, bm25_texts]}
  out: [passages]
train:
  metrics:
    - {id: recall_at_1, name: recall_at_k, k: 1, inputs: [context, answers, passages, hits]}
    - {id: recall_at_10, name: recall_at_k, k: 10, inputs: [context, answers, passages, hits]}
    - {id: bm25_recall_at_1, name: recall_at_k, k: 1, inputs: [context, answers, bm25_passages, bm25_hits]}
    - {id: bm25_recall_at_10, name: recall_at_k, k: 10, inputs: [context, answers, bm25_passages, bm25_hits]}
  time_steps: [ranker]
