"""The CPU rasteriser. Its pipeline runs `geometry`, `coverage`, `fragments`, `output`; `tiles` is the main loop."""
