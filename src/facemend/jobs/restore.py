"""The `restore` job."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from PIL import Image

from facemend.arrays import Mask, Rgb
from facemend.drawing import sheet
from facemend.errors import InputError, ModelError
from facemend.inpainting.mend import Mended, mend
from facemend.jobs.job import FileResult, Job, Progress, naming, unmatched
from facemend.jobs.paths import identity, is_folder
from facemend.jobs.planning import Plan, WorkItem, is_one_file, output_suffix, plan_outputs
from facemend.jobs.sources import MASKS_SUFFIX, SHEET_SUFFIX, find_sources
from facemend.jobs.staging import StagingArea
from facemend.media.atomic import write_whole
from facemend.media.formats import MASK_SUFFIX, is_media, is_video
from facemend.media.images import PhotoFile, Repair, open_photo
from facemend.media.images.page import save_with_pillow
from facemend.media.masks import encode_mask, read_mask
from facemend.models import sam
from facemend.models.loader import Models
from facemend.options import Medium, in_order


def _page_suffix(page: int) -> str:
    return f".page{page + 1}{MASK_SUFFIX}" if page else MASK_SUFFIX


def _mask_stems(item: WorkItem) -> list[str]:
    """Inputs that share a stem can't share a mask, so they are known by their whole names."""
    name = Path(item.name)
    return [name.name] if item.stem == item.output.name else [name.name, name.stem, f"{name.stem}.mended"]


def _own_mask(item: WorkItem, folder: Path) -> Path | None:
    """The one that is named after the item, in a folder of masks."""
    endings = [MASKS_SUFFIX, MASK_SUFFIX, ".png"] if is_video(item.source) else [MASK_SUFFIX, ".png"]
    candidates = ((folder / item.name).with_name(stem + ending) for stem in _mask_stems(item) for ending in endings)
    return next((path for path in candidates if identity(path) not in (None, identity(item.source))), None)


def _no_mask(item: WorkItem, folder: Path) -> str:
    shortest = min(_mask_stems(item), key=len)
    return f"{(folder / item.name).parent} has no mask for it, such as {shortest}{MASK_SUFFIX}"


def _may_take_whole(item: WorkItem, folder: Path) -> bool:
    """Whether the folder may be the numbered masks of this item's frames."""
    is_named_video = is_video(item.source) and item.folder is None
    return is_named_video and (item.ledger is None or folder.suffix == MASKS_SUFFIX)


def _without_unmasked_videos(plan: Plan, folder: Path) -> Plan:
    """Where the folder holds other inputs' masks, clip1.mask.png mustn't pass for that of clip2's first frame."""
    unmasked = [item for item in plan.items if _may_take_whole(item, folder) and not _own_mask(item, folder)]
    if not unmasked or not any(_own_mask(item, folder) for item in plan.items):
        return plan
    failed = [item.skipped(_no_mask(item, folder), failed=True) for item in unmasked]
    return replace(plan, items=[item for item in plan.items if item not in unmasked], skipped=[*plan.skipped, *failed])


@dataclass(frozen=True)
class Restore(Job):
    name = "restore"
    mask: Path | None = field(default=None, repr=False)  # its content counts, not its place
    save_mask: bool = False
    sheet: bool = False
    witness: Callable[[PhotoFile, Mended], None] | None = field(default=None, repr=False, compare=False)
    """Is shown a photo and its primary image's result, so that a preview needs no second run."""

    def medium(self, source: Path) -> Medium:
        return "video" if is_video(source) else "photo"

    def plan(self, inputs: Sequence[Path], output: Path | None) -> Plan:
        found = find_sources(inputs, is_media, "photos or videos", ignore=[output, self.mask])
        plan = plan_outputs(found, output, is_one_file(inputs, output), "mended", output_suffix)
        return _without_unmasked_videos(plan, self.mask) if self.mask and is_folder(self.mask) else plan

    def inputs(self, item: WorkItem) -> list[Path]:
        given = self._given(item)
        if given is None:
            return [item.source]
        if given.is_dir():
            return [item.source, given]
        start = given.name.removesuffix(MASK_SUFFIX) + ".page"
        if not given.with_name(f"{start}2{MASK_SUFFIX}").exists():
            return [item.source, given]
        return [item.source, given, *sorted(path for path in given.parent.iterdir() if path.name.startswith(start))]

    def outputs(self, item: WorkItem) -> list[Path]:
        video, outputs = is_video(item.source), [item.output]
        if self.save_mask:
            outputs.append(item.beside(MASKS_SUFFIX if video else MASK_SUFFIX))
        if self.sheet and not video:
            outputs.append(item.beside(SHEET_SUFFIX))
        return outputs

    def _given(self, item: WorkItem) -> Path | None:
        """This item's mask: a picture or, for a video, perhaps a folder of numbered ones."""
        if self.mask is None or not self.mask.is_dir():
            return self.mask
        if own := _own_mask(item, self.mask):
            return own
        if _may_take_whole(item, self.mask):
            return self.mask
        raise InputError(f"{item.source}: {_no_mask(item, self.mask)}")

    def produce(self, item: WorkItem, staging: StagingArea, models: Models, progress: Progress) -> FileResult:
        if is_video(item.source):
            return self._produce_video(item, staging, models, progress)
        if self.options.at:
            if not sam.is_downloaded():
                raise ModelError(sam.NOT_DOWNLOADED)
            models.prepare("segmenter")
        given, output = self._given(item), staging.draft(item.output)
        models.prepare(*([] if given else ["mask_detector"]), "inpainter")  # they load while faces are found
        photo = open_photo(item.source)
        results: list[Mended] = []
        notes: list[str] = []
        for page, pixels in enumerate(photo.pages):
            mask = self._page_mask(given, page, (pixels.shape[1], pixels.shape[0]), notes) if given else None
            with naming(item.source):
                result = mend(pixels, mask, self.options, models)
            results.append(result)
            notes += result.notes
            if self.save_mask:
                write_whole(staging.draft(item.beside(_page_suffix(page))), encode_mask(result.mask))
        notes += unmatched(self.options, {face.id for result in results for face in result.faces})
        encoded = photo.encode([Repair(result.image, result.mask) for result in results], item.output.suffix)
        write_whole(output, encoded.content)
        if self.witness:
            self.witness(photo, results[0])
        if self.sheet:
            write_whole(staging.draft(item.beside(SHEET_SUFFIX)), _sheet_file(photo.pages[0], results[0]))
        repainted = sum(int(np.count_nonzero(result.mask)) for result in results)
        return FileResult(
            faces=sum(len(result.faces) for result in results),
            repainted=repainted / sum(result.mask.size for result in results),
            notes=(*dict.fromkeys(notes), *encoded.notes),
            changed=repainted > 0,
            left=in_order({kind for result in results for kind in result.left}),
        )

    def _produce_video(self, item: WorkItem, staging: StagingArea, models: Models, progress: Progress) -> FileResult:
        from facemend.jobs.frames import restore_frames  # photos don't wait for FFmpeg to load

        output = staging.draft(item.output)
        saved = staging.draft(item.beside(MASKS_SUFFIX)) if self.save_mask else None
        result = restore_frames(item.source, output, self._given(item), saved, self.options, models, progress)
        return replace(result, notes=(*result.notes, "a video gets no sheet")) if self.sheet else result

    @staticmethod
    def _page_mask(given: Path, page: int, size_wh: tuple[int, int], notes: list[str]) -> Mask:
        path = given.with_name(given.name.removesuffix(MASK_SUFFIX) + _page_suffix(page)) if page else given
        if page and not path.exists():
            notes.append("the mask was used on the first image only; later ones take STEM.page2.mask.png and so on")
            return np.zeros(size_wh[::-1], bool)
        return read_mask(path, size_wh)


def _sheet_file(before: Rgb, result: Mended) -> bytes:
    panels = sheet(before, result.mask, result.faces, result.image)
    return save_with_pillow(Image.fromarray(panels), "JPEG", quality=92)
