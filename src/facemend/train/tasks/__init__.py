"""One task a way of training: its batches, its losses and its held-out scores."""
