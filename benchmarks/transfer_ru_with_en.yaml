# The same 500 Russian questions, and 4,000 English ones.
extends: transfer_ru_alone.yaml
data:
  train: {en: {fraction: 1, limit: 4000}}
  test: {en: {fraction: 1}}
