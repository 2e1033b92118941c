"""The compiled kernels, built from cython_ext/. The stubs here describe them."""
