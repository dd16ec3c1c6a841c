"""The one transformer back end: loading, tokenizing, packing, attention, and shared heads."""

COMPONENTS = {
    "transformer": "transformer:Transformer",
    "filtered_encoder": "filtering:FilteredEncoder",
    "span_head": "span_head:SpanHead",
}
