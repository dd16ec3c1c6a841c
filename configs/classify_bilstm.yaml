# A BiLSTM with attention pooling, over ready-made word vectors and learned ones.
extends: classify_tfidf.yaml
variables:
  VECTORS: vectors.txt     # a word2vec file, or the run of an embedder
data:
  holdout: spare     # to calibrate the probabilities on
chainer:
  pipe:
    - {id: features, class_name: null}
    - {id: linear, class_name: null}
    - {id: vectors, class_name: vector_file, path: "{VECTORS}"}
    - id: classifier
      class_name: classifier
      featurizer:
        class_name: lstm
        over:
          class_name: concatenation
          parts:
            vectors: {class_name: frozen_vectors, vectors: {ref: vectors}}
            affixes: {class_name: word_features}
      head: {class_name: class_head, pooling: attention}
      in: [text]
      in_y: [label]
      out: [predicted, probabilities, logits]
train:
  epochs: 10
  batch_size: 32
  learning_rate: 5e-3
