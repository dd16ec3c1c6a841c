# The system of Syromyatnikov and Tsurkan, with multilingual MiniLM in LASER's place.
# It first trains its student, that one's teacher, and its reader: that needs a GPU.
variables:
  ENCODER: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  STUDENT: ranker_student.yaml
  READER: reader_squad2_sberquad.yaml
data:
  train:
    documents: {class_name: document_reader, source: "sberquad:dev"}
    documents_uk: {class_name: document_reader, source: "ukrainian:dev"}
    documents_en: {class_name: document_reader, source: "squad:dev"}
    pairs_en: {class_name: qa_pairs_reader, source: "squad:train"}
    pairs_ru: {class_name: qa_pairs_reader, source: "sberquad:train", without: "sberquad:dev"}
  holdout: 0
  test:
    ru: {class_name: squad_reader, source: "sberquad:dev", language: ru, limit: 500}
    uk: {class_name: squad_reader, source: "ukrainian:dev", language: uk}
    en: {class_name: squad_reader, source: "squad:dev", language: en, limit: 500}
    pairs_ru: {class_name: qa_pairs_reader, source: "sberquad:dev", limit: 1500}
    pairs_uk: {class_name: qa_pairs_reader, source: "ukrainian:dev"}
    pairs_en: {class_name: qa_pairs_reader, source: "squad:dev", limit: 1500}
chainer:
  in: [question]
  in_y: [answers]
  pipe:
    - {id: splitter, class_name: passage_splitter, in: [document, text], out: [cut]}
    - {id: vectors, class_name: vector_index, encoder: {class_name: sentence_encoder, encoder: "{ENCODER}"},
       by_sentence: false, fit_on: [cut]}
    - {id: xgboost, class_name: xgboost_ranker, index: {ref: vectors}, window: 50,
       fit_on: [text, label], in: [question], out: [first_hits]}
    - {id: pairs, class_name: xgboost_pairs, ranker: {ref: xgboost}, in: [text], out: [predicted]}
    - {id: store, class_name: passage_store, fit_on: [cut], in: [first_hits], out: [first_passages, first_texts]}
    - {id: pairing, class_name: text_pair, each: [first_texts], in: [question, first_texts], out: [first_pairs]}
    - {id: student, config_path: "{STUDENT}", each: [first_pairs], in: [first_pairs], out: [probabilities]}
    - {id: ranker, class_name: rerank, window: 10, in: [first_hits, probabilities], out: [hits]}
    - {id: lookup, ref: store, in: [hits], out: [passages, texts]}
    - {id: reader, config_path: "{READER}", each: [texts],
       in: [texts, question], out: [answer, start, score, raw_score]}
    - {id: chooser, class_name: best_answer, in: [passages, hits, answer, start, score, raw_score],
       out: [answer, score, passage, document, offset]}
  out: [answer, score, passage, document]
train:
  metrics:
    - {name: answer_f1, inputs: [answers, answer]}
    - {name: answer_em, inputs: [answers, answer]}
    - {id: recall_at_1, name: recall_at_k, k: 1, inputs: [context, answers, passages, hits]}
    - {id: recall_at_10, name: recall_at_k, k: 10, inputs: [context, answers, passages, hits]}
    - {id: recall_at_50, name: recall_at_k, k: 50, inputs: [context, answers, first_passages, first_hits]}
    - {name: mrr, inputs: [context, answers, passages]}
    - {id: ranking_f1_at_50, name: ranking_f1, inputs: [context, answers, first_passages, first_hits]}
    - {id: ranking_f1_at_10, name: ranking_f1, inputs: [context, answers, passages, hits]}
    - {id: pair_f1, name: binary_f1, positive: relevant, inputs: [label, predicted]}
  time_steps: [xgboost, student, reader]
