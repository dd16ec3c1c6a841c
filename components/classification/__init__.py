"""A label, several labels or a number for a text, or for a pair of texts."""

COMPONENTS = {
    "table_reader": "table_reader:TableReader",
    "text_pair": "outcomes:text_pair",
    "likeliest_label": "outcomes:classified",
    "bag_of_words": "bag_of_words:BagOfWords",
    "linear_classifier": "linear:LinearClassifier",
    "linear_regressor": "linear:LinearRegressor",
    "classifier": "classifier:Classifier",
    "regressor": "regressor:Regressor",
    "ready_classifier": "ready:ReadyClassifier",
    "class_head": "head:ClassHead",
    "regression_head": "head:RegressionHead",
    "roc_auc": "probability_metrics:RocAuc",
    "calibration_error": "probability_metrics:CalibrationError",
}
