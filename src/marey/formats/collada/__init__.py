"""The reader of COLLADA (.dae) files, versions 1.4 and 1.5."""
