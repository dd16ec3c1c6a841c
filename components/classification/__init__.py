"""One label for a text, or for a pair of texts."""

COMPONENTS = {
    "table_reader": "table_reader:TableReader",
    "text_pair": "outcomes:text_pair",
    "likeliest_label": "outcomes:classified",
    "bag_of_words": "bag_of_words:BagOfWords",
    "linear_classifier": "linear:LinearClassifier",
    "classifier": "classifier:Classifier",
    "ready_classifier": "ready:ReadyClassifier",
    "class_head": "head:ClassHead",
}
