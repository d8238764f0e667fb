"""Pages made for the tests."""

import io
import textwrap
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from writerid.ink.synthetic import SyntheticWriter
from writerid.pages.render import draw

PROSE = (
    "Please copy the following sentences in your usual hand, and keep between the lines. The harbour master "
    "reported that three vessels had left before the storm, and that another seventeen were still moored there."
)


@cache
def _written(writer, text, seconds, pen):
    return draw(SyntheticWriter(writer).write(seconds, seed=text), pen=pen)


def written(writer, text=0, seconds=60, pen=4.0):
    return _written(writer, text, seconds, pen).copy()


def printed(size=36, width=1200):
    image = Image.new("L", (width, 8 * size), 255)
    text = textwrap.fill(PROSE, int(1.9 * width / size))
    ImageDraw.Draw(image).multiline_text((30, 30), text, 0, ImageFont.load_default(size), spacing=size // 3)
    return image


def stacked(*images):
    sheet = Image.new("L", (max(image.width for image in images), sum(image.height for image in images)), 255)
    for image, top in zip(images, np.cumsum([0, *(image.height for image in images)]).tolist(), strict=False):
        sheet.paste(image, (0, top))
    return sheet


def saved(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def bilevel(image):
    return Image.fromarray(np.asarray(image) >= 128)
