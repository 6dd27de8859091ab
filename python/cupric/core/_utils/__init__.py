"""Names that programs import from where NVIDIA keeps them."""
