"""The video pipeline (FAB), on frames."""
