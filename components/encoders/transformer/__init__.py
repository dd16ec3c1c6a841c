"""The one back end for pretrained transformers. Start at `model.py`."""
