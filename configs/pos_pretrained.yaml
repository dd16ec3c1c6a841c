# pos_small with the word vectors of another run beside its own features.
extends: pos_small.yaml
variables:
  SOURCE: lm_flair.yaml     # or the run of lm_elmo, pretrain_char_cnn, a tagger or a parser
defaults_for:
  SOURCE:
    source: "ud:Erzya-JR"
    otherwise: >-
      Pretrain on raw text in your treebank's language, as by `train lm_flair --train TEXTS`, and
      pass --set SOURCE=runs/lm_flair.
chainer:
  pipe:
    - {id: source, config_path: "{SOURCE}"}
    - id: tagger
      featurizer: {over: {parts: {pretrained: {class_name: transferred, source: {ref: source}}}}}
