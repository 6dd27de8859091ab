"""Generates the parts of cupric._native that do not come from a vendor's API."""
