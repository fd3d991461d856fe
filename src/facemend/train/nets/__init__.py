"""The networks as PyTorch modules.

Images are RGB in [-1, 1], NCHW. Points are (x, y) in [-1, 1] from edge to edge of the crop. A mask is 1 where the
face is covered. An edge map is half the size of its crop.
"""
