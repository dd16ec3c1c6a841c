"""Sources -> sets of records, their splits, and the overlap between them."""
