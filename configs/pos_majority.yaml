# The baseline: each word gets the tag that it had most often.
extends: pos_small.yaml
chainer:
  pipe:
    - {id: tagger, class_name: null}
    - {id: majority, class_name: majority_tagger, fit_on: [forms, upos],
       in: [forms], out: [predicted_upos]}
