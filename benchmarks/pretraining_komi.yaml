# What raw Komi text adds to a tagger, in three folds. DATA is the data folder.
# First make each of the four runs that it names, as in: train lm_elmo --train DATA/corpora/kpv
config: ../configs/pos_small.yaml
set:
  variables: {DATA: data}
  data.train.treebank.source: "{DATA}/ud/UD_Komi_Zyrian-Lattice"
  data.holdout: 0.15
  data.test: null
variants:
  no pretraining: {}
  word vectors: {config: pos_with_vectors.yaml}
  character CNN: {config: ../configs/pos_pretrained.yaml, SOURCE: ../runs/pretrain_char_cnn}
  ELMo-style: {config: ../configs/pos_pretrained.yaml, SOURCE: ../runs/lm_elmo}
  Flair-style: {config: ../configs/pos_pretrained.yaml, SOURCE: ../runs/lm_flair}
  M-BERT: {config: ../configs/pos_transformer.yaml}
  adapted M-BERT: {config: ../configs/pos_transformer.yaml, ENCODER: ../runs/lm_masked}
  pos_best: {config: ../configs/pos_best.yaml}
folds: 3
keep: none
report:
  metrics: [accuracy]
