title: Banking77, questions to a bank in 77 intents
licence: CC BY 4.0
credit: Casanueva et al., 2020
parts:
  train:
    url: https://raw.githubusercontent.com/PolyAI-LDN/task-specific-datasets/57ec275d80/banking_data/train.csv
    sha256: b06e26ac675513959a63135f11b94ea7786ed02da65db93a5650d8838cbc664b
  test:
    url: https://raw.githubusercontent.com/PolyAI-LDN/task-specific-datasets/57ec275d80/banking_data/test.csv
    sha256: d12d6e3bc4c3103966ae786dc435913c0c563dfa328f5a3646d0e62cfeeb474d
