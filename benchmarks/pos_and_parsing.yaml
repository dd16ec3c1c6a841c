# Tagging and parsing, apart and joint, in three folds of the Erzya treebank. DATA is the data folder.
config: ../configs/multi_pos_parser.yaml
set:
  variables: {DATA: data}
  data.train.treebank.source: "{DATA}/ud/UD_Erzya-JR"
  data.test: null
  train.time_steps: [tagger]
variants:
  tagger: {config: ../configs/pos_small.yaml}
  parser: {config: ../configs/parser.yaml}
  joint: {}
folds: 3
keep: none
report:
  metrics: [accuracy, las, uas, seconds_tagger]
