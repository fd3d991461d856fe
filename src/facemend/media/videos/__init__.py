"""Video files as streams of frames, with their timing, sound, orientation and colour intact."""

from facemend.media.videos.frame import VideoFrame
from facemend.media.videos.reader import VideoReader
from facemend.media.videos.writer import VideoWriter, write_frames

__all__ = ["VideoFrame", "VideoReader", "VideoWriter", "write_frames"]
