"""From sources to a list of logs, and from logs to clips with their frames and their split."""
