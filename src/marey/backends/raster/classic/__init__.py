"""A second lighting model: that of MuJoCo's classic renderer, which is fixed-function OpenGL in many passes.

Here those passes become steps over the fragments of one tile. It knows nothing of MuJoCo's data.
"""
