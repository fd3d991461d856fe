"""The papers' experiments, run through the library as users call it."""
