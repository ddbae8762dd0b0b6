"""Plain logs: folders of tables that any stack can export."""

from drivecap.sources.plain.log import PlainLogReader

READERS = (PlainLogReader(),)
