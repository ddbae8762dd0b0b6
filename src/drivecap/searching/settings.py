"""The parameters of search, of questions and of the app."""

from pydantic import Field

from drivecap.config import Settings
from drivecap.models.settings import VlmSettings


class SearchSettings(Settings):
    """The models, if any, that read the queries that the grammar cannot and look at doubtful matches."""

    reader: str | None = None
    judge: str | None = "smolvlm2"


class AskSettings(Settings):
    """The VLM that answers questions about looks, and the frames that it sees."""

    vlm: str = "smolvlm2"
    frames: int | None = Field(default=None, ge=1, le=64)
    max_tokens: int = Field(default=160, ge=1)

    def for_model(self, vlm: VlmSettings) -> "AskSettings":
        """Return these settings with the frames for that VLM. Many servers take no more than four at once."""
        is_limited = self.frames is None and vlm.endpoint.url
        return self.model_copy(update={"frames": 4}) if is_limited else self

    @property
    def frame_count(self) -> int:
        """The number of frames that the VLM is shown."""
        return self.frames or 6


class AppSettings(Settings):
    """The limits of the web app, and the server of its map's tiles."""

    max_upload_mb: int = Field(default=2048, ge=1)
    tiles: str | None = None
