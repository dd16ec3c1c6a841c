title: SQuAD 2.0, English extractive QA with unanswerable questions
licence: CC BY-SA 4.0
credit: Rajpurkar, Jia and Liang (2018)
parts:
  train:
    url: https://rajpurkar.github.io/SQuAD-explorer/dataset/train-v2.0.json
    sha256: 68dcfbb971bd3e96d5b46c7177b16c1a4e7d4bdef19fb204502738552dede002
  dev:
    url: https://rajpurkar.github.io/SQuAD-explorer/dataset/dev-v2.0.json
    sha256: 80a5225e94905956a6446d296ca1093975c4d3b3260f1d6c8f68bc2ab77182d8
