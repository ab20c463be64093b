"""Whether an image is drawn or typeset, which a small checker cannot read, however the question is worded."""

import numpy as np
from PIL import Image

from vse.records.evidence import PictureKind
from vse.sources.base.evidence import Evidence, NoScore
from vse.sources.base.probes import reader
from vse.sources.base.subject import Subject

PICTURE_KIND = "picture-kind"
SAMPLED, LEVELS_IN_A_COLOUR, FEW_COLOURS = (96, 96), 8, 4
# So few colours cover at most 68 % of any tuning photograph, and at least 81 % of every tuning chart.
SHARE_IN_A_DRAWING = 0.75


def is_drawing(pixels: Image.Image) -> bool:
    colours = np.asarray(pixels.resize(SAMPLED, Image.Resampling.NEAREST).convert("RGB")) // LEVELS_IN_A_COLOUR
    counts = np.sort(np.unique(colours.reshape(-1, 3), axis=0, return_counts=True)[1])
    return bool(counts[-FEW_COLOURS:].sum() >= SHARE_IN_A_DRAWING * counts.sum())


@reader(PICTURE_KIND, returns=PictureKind, optional=True)
def picture_kind(subject: Subject) -> PictureKind:
    """Whether the first image is a chart, a diagram or a page, and no photograph."""
    return PictureKind(is_drawing=any(is_drawing(picture.glance()) for picture in subject.pictures[:1]))


def shows_a_drawing(evidence: Evidence) -> bool:
    try:
        return evidence.observed(PICTURE_KIND, PictureKind).is_drawing
    except NoScore:  # Runs of earlier formats lack this.
        return False
