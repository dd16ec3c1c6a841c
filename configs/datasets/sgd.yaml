title: Schema-Guided Dialogue
licence: CC BY-SA 4.0
credit: Rastogi et al. (2020)
default: true
parts:
  train: &archive
    url: https://github.com/google-research-datasets/dstc8-schema-guided-dialogue/archive/e852981ae34990f4358979625854259302feaa78.tar.gz
    file: sgd.tar.gz
    member: "*/train"
  dev:
    <<: *archive
    member: "*/dev"
  test:
    <<: *archive
    member: "*/test"
