"""Plain logs: folders of tables that any stack can export."""

from drivecap.sources.plain.log import PlainLogReader
from drivecap.sources.plain.picture_reader import PictureFolderReader

READERS = (PlainLogReader(), PictureFolderReader())
