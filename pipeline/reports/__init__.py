"""Reports from what runs stored. They load no model, no data and no code of a config."""
