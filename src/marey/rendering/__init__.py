"""From a subject to a frame: defaults, back ends and batches."""
