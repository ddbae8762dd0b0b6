"""Plain logs: folders of tables that any stack can export."""
