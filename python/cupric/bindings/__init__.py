"""NVIDIA's C APIs, function for function."""

# The release of cuda-bindings whose behaviour this follows; programs compare against it.
__version__ = "13.3.1"
