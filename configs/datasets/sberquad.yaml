title: SberQuAD, Russian extractive QA (DeepPavlov's cleaned archive)
licence: unknown; check before you redistribute it
credit: Sberbank (2017); Efimov, Chertok, Boytsov and Braslavski (2020)
default: true
parts:
  train: &archive
    url: https://files.deeppavlov.ai/datasets/sber_squad_clean-v1.1.tar.gz
    # The only record of this checksum is a third party's download script.
    sha256: 5f5ba3e1a9344e72a60b701f8c30b52536df860810654a899dcf441714d0d40a
    member: "**/train-v1.1.json"
  dev:
    <<: *archive
    member: "**/dev-v1.1.json"
