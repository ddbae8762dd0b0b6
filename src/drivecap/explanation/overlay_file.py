"""The picture file of `drivecap explain --overlay`, marked so that a later command knows it as its own."""

from pathlib import Path

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from drivecap.files import staged

OVERLAY_SUFFIXES = (".png", ".jpg", ".jpeg")
_MARK = "A plan drawn by drivecap explain"


def save_overlay(picture: Image.Image, path: Path) -> None:
    """Write the picture atomically as PNG or JPEG, with a comment that marks it as an overlay."""
    png_text = PngInfo()
    png_text.add_text("comment", _MARK)
    with staged(path) as scratch:
        picture.save(scratch, comment=_MARK, pnginfo=png_text)


def is_overlay(path: Path) -> bool:
    """Tell whether `save_overlay` wrote this file."""
    try:
        with Image.open(path, formats=("PNG", "JPEG")) as picture:
            return picture.info.get("comment") in (_MARK, _MARK.encode())
    except (OSError, ValueError, Image.DecompressionBombError):
        return False
