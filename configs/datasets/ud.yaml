title: Universal Dependencies 2.16; any other treebank by its name, as in ud:Finnish-TDT/train
licence: CC BY-SA 4.0 for the treebanks listed; each other one has its own LICENSE.txt
credit: the contributors named in each treebank's README
default: true
parts:
  Buryat-BDT/test:
    url: https://raw.githubusercontent.com/UniversalDependencies/UD_Buryat-BDT/r2.16/bxr_bdt-ud-test.conllu
    sha256: 3099b7649e08c0ae97d29539b2be42a21a6591565b5c0bb0807bfb32b751bee9
  Buryat-BDT/train:
    url: https://raw.githubusercontent.com/UniversalDependencies/UD_Buryat-BDT/r2.16/bxr_bdt-ud-train.conllu
    sha256: 35a11f72735d9a9ed43500a60876b3348387a2a59108557273374f2ac2bde94f
  English-EWT/dev:
    url: https://raw.githubusercontent.com/UniversalDependencies/UD_English-EWT/r2.16/en_ewt-ud-dev.conllu
    sha256: 531a54ff90d6ab12201c5a50c3e78e6ddac4de69abc4bce5d275d3cd29efe2b6
  English-EWT/test:
    url: https://raw.githubusercontent.com/UniversalDependencies/UD_English-EWT/r2.16/en_ewt-ud-test.conllu
    sha256: e266e515a0a7547657ed3d90d9ba46487d6bd251f27ad4269d4e8a427c8555cd
  English-EWT/train:
    url: https://raw.githubusercontent.com/UniversalDependencies/UD_English-EWT/r2.16/en_ewt-ud-train.conllu
  Erzya-JR/test:
    url: https://raw.githubusercontent.com/UniversalDependencies/UD_Erzya-JR/r2.16/myv_jr-ud-test.conllu
    sha256: a0741353ced6de08db9e12546ac2ed92d1e5627c0b028313b029363c38ee3c5d
  Erzya-JR/train:
    url: https://raw.githubusercontent.com/UniversalDependencies/UD_Erzya-JR/r2.16/myv_jr-ud-train.conllu
    sha256: 01219aa93144c15297b6c586a106263d62960ca8f20133f11e98b678a9ebc757
  Komi_Zyrian-IKDP/test:
    url: https://raw.githubusercontent.com/UniversalDependencies/UD_Komi_Zyrian-IKDP/r2.16/kpv_ikdp-ud-test.conllu
    sha256: 86a563982bced0d1eab1a55c71f76323cc2f2e269bd0ab08a172aa14895d8864
  Komi_Zyrian-Lattice/test:
    url: https://raw.githubusercontent.com/UniversalDependencies/UD_Komi_Zyrian-Lattice/r2.16/kpv_lattice-ud-test.conllu
    sha256: d4c4d712e0e427a859e83e581e63092348056e77182c3a2ca130ce91b61ada8e
  Komi_Zyrian-Lattice/train:
    url: https://raw.githubusercontent.com/UniversalDependencies/UD_Komi_Zyrian-Lattice/r2.16/kpv_lattice-ud-train.conllu
    sha256: 41ec8c9347489ac6528af8b47735089e208c615ec783fce98983181dd60e7277
  Russian-GSD/dev:
    url: https://raw.githubusercontent.com/UniversalDependencies/UD_Russian-GSD/r2.16/ru_gsd-ud-dev.conllu
    sha256: e3e3d4e8d1d7544e531b2b81ae64257efacc97f93276ce6d2ce52fd1de052fa2
  Russian-GSD/test:
    url: https://raw.githubusercontent.com/UniversalDependencies/UD_Russian-GSD/r2.16/ru_gsd-ud-test.conllu
    sha256: f26e022329162a1c6306f76644d06f770f1572501755421165387137fe63138d
  Russian-GSD/train:
    url: https://raw.githubusercontent.com/UniversalDependencies/UD_Russian-GSD/r2.16/ru_gsd-ud-train.conllu
patterns:
  # File names start with a language code that the treebank's name doesn't give, hence the archive.
  '(?P<treebank>[A-Z][A-Za-z_]+-[A-Za-z0-9]+)(/(?P<split>train|dev|test))?':
    url: https://github.com/UniversalDependencies/UD_{treebank}/archive/refs/tags/r2.16.tar.gz
    file: UD_{treebank}-r2.16.tar.gz
    member: "*/*-ud-{split}*.conllu"     # a large train file comes in parts: -a, -b, -c
