"""Small JPEG copies of pictures."""

import base64
import io

from PIL import Image

THUMBNAIL_PX = 384


def jpeg(picture: Image.Image, longest_side_px: int = THUMBNAIL_PX) -> bytes:
    """Return a shrunken copy of a picture as JPEG bytes."""
    small = picture.convert("RGB")
    file = io.BytesIO()
    small.thumbnail((longest_side_px, longest_side_px))
    small.save(file, "JPEG", quality=80)
    return file.getvalue()


def jpeg_url(picture: Image.Image, longest_side_px: int = THUMBNAIL_PX) -> str:
    """Return a shrunken copy of a picture as a data URL, for use in a web page."""
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg(picture, longest_side_px)).decode()}"
