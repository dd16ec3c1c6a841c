title: Universal NER, people, places and organisations on UD treebanks
licence: CC BY-SA 4.0 for English-EWT; CC BY-SA 3.0 for Russian-PUD
credit: Mayhew et al., 2024
parts:
  English-EWT/train:
    url: https://raw.githubusercontent.com/UniversalNER/UNER_English-EWT/8ed072de2f/en_ewt-ud-train.iob2
  English-EWT/dev:
    url: https://raw.githubusercontent.com/UniversalNER/UNER_English-EWT/8ed072de2f/en_ewt-ud-dev.iob2
    sha256: 0cafd881cf31d39897b6d588420fab8fbbe4423d271725c59921ac9dd49c0713
  English-EWT/test:
    url: https://raw.githubusercontent.com/UniversalNER/UNER_English-EWT/8ed072de2f/en_ewt-ud-test.iob2
    sha256: 821ad826d5f503ac03b4edc3fbc2174f21fbb005ec25863caf2051c434616d6e
  Russian-PUD/test:
    url: https://raw.githubusercontent.com/UniversalNER/UNER_Russian-PUD/6f5acd6d72/ru_pud-ud-test.iob2
    sha256: d073d41a26d2677f5d35f8d0e97f5710f59147628a50b9ce97870041347d7213
