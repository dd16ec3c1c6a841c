# odqa's reader: English, and trained already.
extends: qa_pretrained.json
data: {test: null}
train: {metrics: null}
