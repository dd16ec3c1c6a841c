# What raw Komi text adds to a tagger, in three folds. DATA is the data folder.
# First make the runs that it names, as docs/results.md says.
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
  M-BERT without new letters: {config: ../configs/pos_transformer.yaml, chainer.tagger.featurizer.new_letters: false}
  adapted M-BERT: {config: ../configs/pos_transformer.yaml, ENCODER: ../runs/lm_masked}
  pos_best: {config: ../configs/pos_best.yaml}
  pos_best and Flair-style: {config: pos_best_pretrained.yaml, SOURCE: ../runs/lm_flair}
  pos_best and ELMo-style: {config: pos_best_pretrained.yaml, SOURCE: ../runs/lm_elmo}
  pos_best on adapted M-BERT: {config: ../configs/pos_best.yaml, ENCODER: ../runs/lm_masked}
folds: 3
keep: none
report:
  metrics: [accuracy]
  sets: [valid.treebank, treebank-fold]
