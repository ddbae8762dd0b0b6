"""GPS tracks in subtitles and tables, and the recognition of any file that holds one."""
