"""Labels on words: parts of speech, named entities, dependency trees, and relations."""

COMPONENTS = {
    "conllu_reader": "conllu_reader:ConlluReader",
    "iob_reader": "iob_reader:IobReader",
    "entity_reader": "entity_reader:EntityReader",
    "tagger": "tagger:Tagger",
    "scoring_tagger": "tagger:ScoringTagger",
    "ready_tagger": "ready:ReadyTagger",
    "entity_tokenizer": "spans:entity_tokenizer",
    "entity_spans": "spans:entity_spans",
    "span_tags": "spans:span_tags",
    "majority_tagger": "majority:MajorityTagger",
    "tag_head": "heads:TagHead",
    "crf_head": "heads:CrfHead",
    "biaffine_head": "parsing:BiaffineHead",
    "uas": "parsing_metrics:Uas",
    "las": "parsing_metrics:Las",
    "relation_reader": "relation_reader:RelationReader",
    "relation_head": "relations:RelationHead",
    "relation_decoder": "relations:relation_decoder",
    "relation_f1": "relations:RelationF1",
    "entity_f1": "entities:EntityF1",
}
