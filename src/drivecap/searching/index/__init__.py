"""The search index, which is derived from the library's tables and footage."""
