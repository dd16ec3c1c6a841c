title: DRCD, Traditional Chinese extractive QA
licence: CC BY-SA 3.0
credit: Delta Research Center; Shao et al. (2018)
default: true
parts:
  train:
    url: https://raw.githubusercontent.com/DRCKnowledgeTeam/DRCD/b944790de5af02c5fbb7cd9cb1473d27d169eebf/DRCD_training.json
    sha256: 5e6268091ab98f0bb858f03c77fba85e23b31e49a91638e4f22d0d8ec703f79a
  dev:
    url: https://raw.githubusercontent.com/DRCKnowledgeTeam/DRCD/b944790de5af02c5fbb7cd9cb1473d27d169eebf/DRCD_dev.json
    sha256: e236df03861ba241bd7b29628cd48b3b8e339c60137e041a4358b5320ed61928
  test:
    url: https://raw.githubusercontent.com/DRCKnowledgeTeam/DRCD/b944790de5af02c5fbb7cd9cb1473d27d169eebf/DRCD_test.json
    sha256: d9de0b4d247a8391ac8daee6c02c2c8272b75562a1e2377b50ae04ecc09a7438
