# Word vectors from raw text. Judge them by a word list: --test categories.tsv
variables:
  METHOD: svd          # or ppmi, cbow, sgns, fasttext, glove, random_vectors
data:
  train:
    corpus: {class_name: text_reader, source: "wikipedia:myvwiki"}
  holdout: 0
  test:
    # No list comes with the package. This entry only says which reader takes yours.
    words: {class_name: word_pairs_reader, source: words.tsv, fraction: 0}
chainer:
  in: [word]
  pipe:
    - {id: tokenizer, class_name: word_tokenizer, in: [text], out: [tokens]}
    - {id: vectors, class_name: "{METHOD}", fit_on: [tokens]}
    - {id: similarity, class_name: word_similarity, vectors: {ref: vectors},
       in: [first, second], out: [cosine]}
    - {id: nearest, class_name: nearest_words, vectors: {ref: vectors},
       in: [word], out: [neighbours, similarities]}
  out: [neighbours, similarities]
train:
  metrics:
    - {name: hyponym_loss, inputs: [related, cosine]}
    - {name: hyponym_auc, inputs: [related, cosine]}
    - {name: spearman, inputs: [rating, cosine]}
    - {name: pair_coverage, inputs: [cosine]}
