"""The typed form of a query, its description in words, and its looser forms."""
