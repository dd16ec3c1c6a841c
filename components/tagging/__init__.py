"""A tag for each word: parts of speech, morphology, named entities."""

COMPONENTS = {
    "conllu_reader": "conllu_reader:ConlluReader",
    "iob_reader": "iob_reader:IobReader",
    "tagger": "tagger:Tagger",
    "majority_tagger": "majority:MajorityTagger",
    "tag_head": "heads:TagHead",
    "crf_head": "heads:CrfHead",
    "entity_f1": "entities:EntityF1",
}
