"""Packs, the one format that training and evaluation read, and the tools that make them."""
