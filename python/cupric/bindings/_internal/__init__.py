"""What the bindings modules share, and the private names of NVIDIA's that other projects import."""
