# pos_best with the word vectors of another run beside its own features.
extends: ../configs/pos_best.yaml
variables:
  SOURCE: ../configs/lm_flair.yaml
chainer:
  pipe:
    - {id: source, config_path: "{SOURCE}"}
    - id: tagger
      featurizer: {over: {parts: {pretrained: {class_name: transferred, source: {ref: source}}}}}
