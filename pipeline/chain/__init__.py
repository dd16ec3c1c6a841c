"""Building a config's components, and running its steps over columns."""
