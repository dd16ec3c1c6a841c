# The published cascade's reader: M-BERT on SQuAD 2.0 and SberQuAD.
extends: squad2_mbert.yaml
data:
  train:
    ru: {class_name: squad_reader, source: "sberquad:train", without: "sberquad:dev", language: ru}
  test:
    ru: {class_name: squad_reader, source: "sberquad:dev", language: ru}
chainer:
  pipe:
    - {id: reader, new_letters: false}     # the published vocabulary
