"""A video file's frames, one at a time."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from fractions import Fraction
from typing import Self

import av
from av.stream import Disposition
from av.video.reformatter import VideoReformatter

from facemend.errors import InputError
from facemend.geometry.picture import Box, burst_length
from facemend.media.inputs import FileLike, InputFile
from facemend.media.video.colour import planar_format
from facemend.media.video.decoding import SLACK_SECONDS, decoded_frames
from facemend.media.video.filters import Cropper
from facemend.media.video.frame import VideoFrame
from facemend.media.video.orientation import Orientation
from facemend.media.video.source import DECODER_LIMITS, MAX_SIDE, check_index, container_crop, open_source, reading

_USUAL_RATE = Fraction(25)
_ONE_THREAD_PIXELS = 1280 * 720


def _exact(ratio: av.AVRational) -> Fraction:
    """FFmpeg's own arithmetic rounds what doesn't fit 32 bits."""
    return Fraction(ratio.num, ratio.den)


class VideoReader:
    """Yields each frame once, in presentation order. A thread decodes a few frames ahead while the caller works.

    The caller may hold any number of frames, also after the reader is closed.
    Raises `InputError` on opening where the header shows the fault, and otherwise on reaching it.
    """

    def __init__(self, source: FileLike) -> None:
        self.source = InputFile(source)
        self.name, self.path = str(self.source), self.source.path
        self.crop: Box | None = None
        """The part of each stored frame that the container shows, if it isn't all. Frames come cut down to it."""
        self._container = open_source(self.source)
        try:
            self.stream = self._video_stream()
            check_index(self.source, self._container)
            # Where a recording states no rate, FFmpeg offers that of its clock, 1,000 or more.
            rates = self.stream.guessed_rate, self.stream.average_rate
            self.rate = next((_exact(rate) for rate in rates if rate and rate < 1000), _USUAL_RATE)
            self.time_base = _exact(self.stream.time_base) if self.stream.time_base else 1 / self.rate
            seconds = (self._container.duration or 0) / av.time_base
            self.frame_count: int | None = self.stream.frames or round(seconds * self.rate) or None
            self._frames = self._uniform_frames()
            # Only a decoded frame tells the orientation and colour tags for certain.
            if (first := next(self._frames, None)) is None:
                raise InputError(f"{self.name}: the video has no frames")
        except BaseException:
            self._container.close()
            raise
        self.first = first
        self.size_wh = first.size_wh
        self._worker = ThreadPoolExecutor(1, "facemend-decoder")
        self._ahead: deque[Future[VideoFrame | None]] = deque([self._worker.submit(lambda: first)])
        self._ahead.extend(self._request() for _ in range(burst_length(self.size_wh) - 1))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)
        self._ahead.clear()
        self._frames.close()
        self._container.close()

    def __iter__(self) -> Iterator[VideoFrame]:
        return self

    def __next__(self) -> VideoFrame:
        if not self._ahead or (frame := self._ahead.popleft().result()) is None:
            raise StopIteration
        self._ahead.append(self._request())
        return frame

    def _request(self) -> Future[VideoFrame | None]:
        return self._worker.submit(lambda: next(self._frames, None))

    def _video_stream(self) -> av.VideoStream:
        stills = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.still_image
        streams = [stream for stream in self._container.streams.video if not stream.disposition & stills]
        if not streams:
            raise InputError(f"{self.name}: the file has no video stream")
        stream = max(streams, key=lambda stream: Disposition.default in stream.disposition)
        if (decoder := stream.codec_context) is None:
            raise InputError(f"{self.name}: the video's codec is not supported")
        self._check_size(decoder.width, decoder.height)
        decoder.options = dict(DECODER_LIMITS)
        # FFmpeg's own threads cost extra work, which pays only where one thread would hold the caller up.
        decoder.thread_type = "AUTO"
        decoder.thread_count = 1 if decoder.width * decoder.height <= _ONE_THREAD_PIXELS else 0
        return stream

    def _check_size(self, width: int, height: int) -> None:
        if max(width, height) > MAX_SIDE:
            raise InputError(f"{self.name}: frames of {width} x {height} are past the limit of {MAX_SIDE} x {MAX_SIDE}")

    def _uniform_frames(self) -> Generator[VideoFrame, None, None]:
        """Frames of one size and planar format, each later than the one before."""
        converter, last_pts = VideoReformatter(), None
        usual_ticks = max(1, round(1 / (self.rate * self.time_base)))
        cropper: Cropper | None = None
        with reading(self.source):
            for frame in decoded_frames(self.source, self._container, self.stream, self.rate):
                if last_pts is None:
                    size_wh, orientation = (frame.width, frame.height), Orientation.of(frame)
                    pixel_format = planar_format(frame.format)
                    self._check_size(*size_wh)
                    self.crop = container_crop(self.source, self.stream, size_wh)
                if frame.pts is None:
                    frame.pts = 0 if last_pts is None else last_pts + usual_ticks
                elif last_pts is not None and frame.pts <= last_pts:
                    if (last_pts - frame.pts) * self.time_base > SLACK_SECONDS:
                        raise InputError(f"{self.name}: the timestamps jump back to {frame.time:.2f} s")
                    frame.pts = last_pts + 1
                last_pts = frame.pts
                frame.duration, frame.time_base = frame.duration or usual_ticks, self.time_base
                if frame.is_corrupt:
                    raise InputError(f"{self.name}: the video is damaged at {frame.time:.2f} s")
                if (frame.width, frame.height) != size_wh:
                    raise InputError(
                        f"{self.name}: the frame size changes at {frame.time:.2f} s; split the video there"
                    )
                if frame.format.name != pixel_format:
                    frame = converter.reformat(frame, format=pixel_format)
                if self.crop:
                    cropper = cropper or Cropper(frame, self.crop)
                    frame = cropper(frame)
                yield VideoFrame(frame, orientation)
