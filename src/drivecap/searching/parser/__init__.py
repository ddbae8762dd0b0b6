"""The parser from English to the typed form of a query. It is a grammar, and needs no model."""
