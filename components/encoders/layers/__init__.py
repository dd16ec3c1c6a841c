"""Small torch modules that several tasks build on."""
