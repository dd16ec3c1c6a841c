# A reader that can say "no answer". The threshold is chosen on the held-out part of the train set.
extends: squad_mbert_en_ru.json
data:
  train: {en: {source: "squad2:train"}, ru: null}
  test: {en: {source: "squad2:dev"}, ru: null}
chainer:
  pipe:
    - {id: windows, max_question_length: null}
    - {id: reader, new_letters: null}
    - id: threshold
      class_name: no_answer_threshold
      sets: valid
      fit_on: [answers, answer, margin]
      in: [answer, start, end, score, margin]
      out: [answer, start, end, score]
train:
  metrics:
    - {name: squad_f1, version: 2, inputs: [answers, answer]}
    - {name: squad_em, version: 2, inputs: [answers, answer]}
    - {name: answer_f1, inputs: [answers, answer]}
    - {name: answer_em, inputs: [answers, answer]}
