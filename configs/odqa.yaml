# Ask questions of your own documents: train odqa --train my_docs/. Nothing is fine-tuned.
variables:
  ENCODER: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  READER: reader_en.yaml     # or reader_multilingual, or any QA config or run
data:
  train:
    documents: {class_name: document_reader, source: "squad:dev"}
  holdout: 0
  test:
    questions: {class_name: squad_reader, source: "squad:dev", limit: 500}
chainer:
  in: [question]
  in_y: [answers]
  pipe:
    - {id: splitter, class_name: passage_splitter, in: [document, text], out: [cut]}
    - {id: bm25, class_name: bm25, fit_on: [cut]}
    - {id: vectors, class_name: vector_index, encoder: {class_name: sentence_encoder, encoder: "{ENCODER}"},
       fit_on: [cut]}
    - {id: ranker, class_name: fusion, rankers: [{ref: bm25}, {ref: vectors}], weights: [1, 0.75], window: 10,
       in: [question], out: [hits]}
    - {id: store, class_name: passage_store, fit_on: [cut], in: [hits], out: [passages]}
    - {id: top, class_name: top_hits, window: 5, in: [hits], out: [top_hits]}
    - {id: lookup, ref: store, in: [top_hits], out: [top_passages, top_texts]}
    - {id: reader, config_path: "{READER}", each: [top_texts],
       in: [top_texts, question], out: [answer, start, score, raw_score]}
    - {id: chooser, class_name: best_answer, ranker_weight: 45, min_raw_score: 0,
       in: [top_passages, top_hits, answer, start, score, raw_score],
       out: [answer, score, passage, document, offset]}
  out: [answer, score, passage, document]
train:
  metrics:
    - {name: answer_f1, inputs: [answers, answer]}
    - {name: answer_em, inputs: [answers, answer]}
    - {id: recall_at_1, name: recall_at_k, k: 1, inputs: [context, answers, passages, hits]}
    - {id: recall_at_10, name: recall_at_k, k: 10, inputs: [context, answers, passages, hits]}
    - {name: mrr, inputs: [context, answers, passages]}
  time_steps: [ranker, reader]
