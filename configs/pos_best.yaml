# The tagger we recommend. Of your language it needs nothing but a treebank.
extends: pos_small.yaml
variables:
  ENCODER: FacebookAI/xlm-roberta-base
chainer:
  pipe:
    - id: tagger
      featurizer:
        over:
          parts:
            affixes: {size: 64, prefixes: 7, inner: 3}
            subwords:
              class_name: projection
              over:
                class_name: transformer_words
                encoder: {class_name: transformer, name: "{ENCODER}", up_to_layer: 6}
                pooling: mean
                frozen: true
      head: {class_name: tag_head}
      adversarial: 0.15
      second_opinion:     # a linear model, whose mistakes are other ones
        class_name: tagger
        featurizer:
          class_name: neighbours
          over: {class_name: word_features, size: 32, prefixes: 7, inner: 3}
        head: {class_name: tag_head}
train:
  epochs: 20
  batch_size: 32
