"""Training, evaluation and export. Needs the `train` extra; nothing outside this package imports torch."""
