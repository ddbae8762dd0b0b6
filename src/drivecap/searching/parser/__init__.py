"""Reading English into the typed form of a query, with a grammar and no model."""
