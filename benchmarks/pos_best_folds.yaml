# pos_best in ten folds, each treebank's splits pooled. DATA is the data folder.
config: ../configs/pos_best.yaml
set:
  variables: {DATA: data}
  data.test: null
grid:
  language:
    Buryat: {data.train.treebank.source: "{DATA}/ud/UD_Buryat-BDT"}
    Erzya: {data.train.treebank.source: "{DATA}/ud/UD_Erzya-JR"}
    Komi: {data.train.treebank.source: "{DATA}/ud/UD_Komi_Zyrian-Lattice"}
folds: 10
keep: none
