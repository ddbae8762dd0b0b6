"""The parameters that readers take. conf/base/parameters.yml says what each one does."""

from drivecap.config import Settings


class RosSettings(Settings):
    """The choices that settle a tie between the topics or the frames of a bag."""

    ego_topic: str | None = None
    objects_topic: str | None = None
    camera_topic: str | None = None
    ego_frame: str | None = None
