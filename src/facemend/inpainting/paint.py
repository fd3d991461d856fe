"""Fills a picture's mask: the background, and each face's share in that face's window."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from facemend.arrays import Floats, Mask
from facemend.faces.landmarks import look, with_features
from facemend.geometry.crops import bounds, crop_coordinates, crop_known, crop_patches, uncrop
from facemend.geometry.face import Face
from facemend.geometry.picture import Box, Patch, Picture
from facemend.geometry.windows import PORTRAIT_SIZE, half_side, portrait, similarity
from facemend.inpainting.background import fill_background
from facemend.inpainting.borrow import Borrower
from facemend.inpainting.detail import missing_detail, with_detail
from facemend.inpainting.eyes import match_eyes
from facemend.inpainting.fill import View, fill, fill_face, fill_finer
from facemend.inpainting.regions import depth, grown, laid
from facemend.inpainting.tint import Tint, tint_of
from facemend.inpainting.zones import as_68, head_area, in_portrait, skin_in
from facemend.models.loader import Models

SIZE = PORTRAIT_SIZE
TILE_CORE = 192  # the rest of a tile is context
DEEPEST_FOR_NETWORK = 10  # its own pixels; away from a face, it smears a deeper hole
DEEPEST_SMOOTHED = 3  # pixels; so thin a line needs no network
LEAST_KNOWN = 0.3  # of a crop pixel, for it to count as context
LARGE_PORTRAIT = 460  # pixels; from here on a face is filled again at twice the size
DETAIL_REACH = 28  # window pixels around a hole from which its detail may come


class Painter:
    """Paints `mask` in `picture`. `pending` is what is still covered; no window takes it for context.

    `detailed` adds the fine detail that is found elsewhere in the picture, which would flicker in a video.
    """

    def __init__(self, picture: Picture, mask: Mask, models: Models, detailed: bool = True) -> None:
        self.picture, self.mask, self.pending = picture, mask, mask.copy()
        self.models, self.detailed = models, detailed

    def paint_all(self, faces: Sequence[Face]) -> None:
        shares, rest = self.divided(faces)
        for patch in _deep_blobs(rest):  # first, so that each face has its surroundings to go by
            self._paint_background(patch, faces)
        for face, share in shares:
            self.paint_face(face, portrait(face.points), share)
        for share in self._tiles(rest.box):
            self._paint_tile(share)

    def divided(self, faces: Sequence[Face]) -> tuple[list[tuple[Face, Patch]], Patch]:
        """Each face's share of the mask, and the rest, which is background."""
        shares = [(face, self._share(face, [other for other in faces if other is not face])) for face in faces]
        shares = [(face, share) for face, share in shares if not share.box.empty]
        box = Box.of(self.pending)
        rest = self.pending[box.slices] & ~laid((share for _, share in shares), box)
        return shares, Patch(box, rest).trimmed()

    def paint_face(self, face: Face, window: Floats, share: Patch, borrower: Borrower | None = None) -> None:
        view = self._view(window, share)
        filled = fill_face(self.picture, face, view, self.models, borrower)
        step = 2 * float(half_side(window)) / SIZE
        if self.detailed and step * SIZE >= LARGE_PORTRAIT:
            filled = fill_finer(filled, self._view(window, share, 2 * SIZE), self.models)
        tint = self._tint(bounds(window))
        new = uncrop(filled, window, share.box, border=cv2.BORDER_REPLICATE)
        if borrower and (finer := borrower.finer_detail(window, share.box)) is not None:
            new += finer[..., None]
        self.put(share, new, tint)
        if self.detailed:
            self._add_detail(share, step, tint)
            self._match_eyes(face, share)

    def put(self, share: Patch, new: Floats, tint: Tint | None = None) -> None:
        pixels = cv2.convertScaleAbs(np.maximum(new, 0))
        self.picture.put(share.box, tint.applied(pixels) if tint else pixels, share.mask)
        self.pending[share.box.slices] &= ~share.mask

    def _share(self, face: Face, others: Sequence[Face]) -> Patch:
        """The pending pixels in this face's window that are nearer to it than to any other, less the background's."""
        window = portrait(face.points)
        box = bounds(window).within(self.picture.size_wh)
        if box.empty or (box := Box.of(self.pending[box.slices], box[:2])).empty:
            return Patch(Box(0, 0, 0, 0), self.pending[:0, :0])
        x, y = crop_coordinates(window, box)
        own = self.pending[box.slices] & (np.maximum(np.abs(x), np.abs(y)) < 1 - 1 / SIZE)
        for other in others:
            if np.hypot(*(other.centre - face.centre)) < 2 * (other.width + face.width):
                near, far = (np.hypot(*crop_coordinates(each.window, box)) for each in (face, other))
                own &= near <= far
        off_head = crop_patches([Patch(box, own)], window, SIZE) & ~head_area(in_portrait(window, face.points))
        if (deep := depth(off_head) > DEEPEST_FOR_NETWORK).any():
            deep = grown(grown(deep, 2 * DEEPEST_FOR_NETWORK) & off_head, 1.5)
            own &= uncrop(deep.view(np.uint8), window, box, cv2.INTER_NEAREST, cv2.BORDER_REPLICATE) == 0
        return Patch(box, own).trimmed()

    def _view(self, window: Floats, share: Patch, size: int = SIZE) -> View:
        seen, known = crop_known(self.picture, self.pending, window, size)
        hole = known < LEAST_KNOWN
        return View(window, seen, hole, hole & crop_patches([share], window, size))

    def _tint(self, box: Box) -> Tint | None:
        box = box.within(self.picture.size_wh)
        return tint_of(self.picture.read(box, box.size_wh), self.mask[box.slices])

    def _add_detail(self, share: Patch, step: float, tint: Tint | None) -> None:
        box = share.box.grown(round(DETAIL_REACH * max(step, 1))).within(self.picture.size_wh)
        pixels, hole = self.picture.read(box, box.size_wh), laid([share], box)
        detail = missing_detail(pixels, hole, ~self.mask[box.slices], step)
        inner = share.box.inside(box).slices
        self.put(share, with_detail(pixels[inner], detail[inner]), tint)

    def _match_eyes(self, face: Face, share: Patch) -> None:
        eyes = Box.around(as_68(face.points)[36:48])
        if laid([share], eyes).any():
            (mended,) = look(self.picture, [face.window], self.models)
            match_eyes(self.picture, with_features([self.picture], [mended], self.models)[0].points, self.mask)

    def _paint_background(self, patch: Patch, faces: Sequence[Face]) -> None:
        box = surroundings(patch).within(self.picture.size_wh)
        hole = laid([patch], box) & self.pending[box.slices]
        barred = self.pending[box.slices] | skin_in(box, faces)
        self.put(Patch(box, hole), fill_background(self.picture.read(box, box.size_wh), hole, barred))

    def _tiles(self, outer: Box) -> Iterator[Patch]:
        for top in range(outer.top, outer.bottom, TILE_CORE):
            for left in range(outer.left, outer.right, TILE_CORE):
                box = Box(left, top, min(left + TILE_CORE, outer.right), min(top + TILE_CORE, outer.bottom))
                if not (share := Patch(box, self.pending[box.slices].copy()).trimmed()).box.empty:
                    yield share

    def _paint_tile(self, share: Patch) -> None:
        """Thin marks away from the faces, at the picture's own resolution."""
        centre = (np.array(share.box[:2]) + share.box[2:]) // 2 - 0.5
        window = similarity(np.float64(SIZE / 2), np.float64(0), centre)
        box = share.box.grown(2 * DEEPEST_SMOOTHED).within(self.picture.size_wh)
        hole, tint = self.pending[box.slices], self._tint(bounds(window))
        if depth(hole).max() <= DEEPEST_SMOOTHED:
            smooth = cv2.inpaint(self.picture.read(box, box.size_wh), hole.astype(np.uint8), 2, cv2.INPAINT_TELEA)
            self.put(share, smooth[share.box.inside(box).slices], tint)
        else:
            view = self._view(window, share)
            self.put(share, uncrop(fill(view.seen, view.hole, None, self.models), window, share.box), tint)
        self._add_detail(share, 1, tint)


def surroundings(patch: Patch) -> Box:
    """The box that a hole in the background is filled from."""
    return patch.box.grown(round(max(3 * float(depth(np.pad(patch.mask, 1)).max()), 32)))


def _deep_blobs(patch: Patch) -> Iterator[Patch]:
    """The deep parts of a mask, each with its edges but not its thin tails."""
    if patch.box.empty:
        return
    deep = depth(np.pad(patch.mask, 1))[1:-1, 1:-1] > DEEPEST_FOR_NETWORK
    if deep.any():
        deep = grown(deep, 2 * DEEPEST_FOR_NETWORK) & patch.mask
        count, labels, statistics, _ = cv2.connectedComponentsWithStats(deep.view(np.uint8))
        for label in range(1, count):
            left, top, width, height = statistics[label, :4].tolist()
            own = labels[top : top + height, left : left + width] == label
            left, top = left + patch.box.left, top + patch.box.top
            yield Patch(Box(left, top, left + width, top + height), own)
