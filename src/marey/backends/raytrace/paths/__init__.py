"""The path tracer. Paths advance in batches, one stage at a time, with sixteen of them in the lanes."""
