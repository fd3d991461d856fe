"""Covers and accessories, drawn with OpenCV on the mean face in its 256 px portrait window."""
