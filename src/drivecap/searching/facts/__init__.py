"""The evaluation of a query's conditions over the stored states and events, with Polars."""
