# A word 4-gram with Kneser-Ney smoothing: train lm_ngram --train my_text.txt [--test more.txt]
data:
  train:
    corpus: {class_name: text_reader, source: "wikipedia:myvwiki"}
chainer:
  in: [text]
  pipe:
    - {id: vocabulary, class_name: text_vocabulary, fit_on: [text]}
    - {id: model, class_name: ngram_lm, vocabulary: {ref: vocabulary}, fit_on: [text], in: [text], out: [scored]}
    - {id: probability, class_name: log_probability, in: [scored], out: [log_probability]}
    - {id: next, class_name: next_words, model: {ref: model}, in: [text], out: [words, probabilities]}
  out: [words, probabilities]
train:
  metrics:
    - {name: perplexity, inputs: [scored]}
