"""What the bindings modules share."""
