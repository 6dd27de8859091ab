"""Names that NVIDIA's pickles hold."""
