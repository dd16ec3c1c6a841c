"""From a JSON or YAML file to a checked Config. `loading.load_config` is the way in."""
