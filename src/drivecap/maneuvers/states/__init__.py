"""What each road user does twice a second, which is the table that queries run over."""
