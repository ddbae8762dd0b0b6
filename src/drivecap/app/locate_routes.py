"""Routes that place a picture on the gallery that the app was started with."""

import io
from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi import APIRouter
from pydantic import Base64Bytes, BaseModel, Field

from drivecap.app.state import Shared
from drivecap.config import Settings
from drivecap.errors import InputError
from drivecap.geolocalization.features import PlaceFeatures
from drivecap.geolocalization.locating import TileRanking, locate, read_gallery
from drivecap.parameters import place_questions
from drivecap.rendering.thumbnails import jpeg_url
from drivecap.searching.index.previews import Playback
from drivecap.sources.decoding.images import read_photo

router = APIRouter()


class PictureRequest(Settings):
    """An `image`, or a frame of one of the library's sources."""

    image: Base64Bytes | None = None
    source_id: str | None = None
    time_s: float = Field(default=0, ge=0)
    camera: str | None = None


class Located(BaseModel):
    """The ranked tiles, with their pictures."""

    location: TileRanking
    picture: str  # as a data URL
    tiles: list[str]


@router.get("/api/locate/progress")
def progress(state: Shared) -> dict[str, str | float | None]:
    """Tell which step the running search for a place is at, and the `share` of it that is done."""
    return dict(zip(("message", "share"), state.chat.progress, strict=True))


@router.post("/api/locate")
def locate_picture(body: PictureRequest, state: Shared) -> Located:
    """Rank the gallery's tiles for a picture."""
    settings = state.parameters.geolocalization
    if not settings.gallery:
        raise InputError("There are no aerial tiles, because the app was started without a gallery.")
    if body.source_id:
        playback = Playback(state.store, state.store.recording(body.source_id), body.camera)
        picture = playback.frame_at(body.time_s, 1280)
    else:
        picture = read_photo(io.BytesIO(body.image or b""), "The image")
    features = PlaceFeatures(
        state.store.library,
        settings,
        state.parameters.models,
        place_questions(settings),
        state.chat.model,
        state.searcher.pictures.encoder,
    )
    with TemporaryDirectory() as folder:
        picture.save(path := Path(folder) / "picture.png", compress_level=1)
        location = state.chat.in_turn(
            lambda: locate(path, read_gallery(settings.gallery, settings), features)
        )
    tiles = [jpeg_url(read_photo(Path(each.aerial), each.aerial), 320) for each in location.candidates]
    return Located(location=location, picture=jpeg_url(picture, 900), tiles=tiles)
