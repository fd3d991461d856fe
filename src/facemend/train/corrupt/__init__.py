"""Batched corruption on the training device. Images here are float RGB in [0, 1], NCHW."""
