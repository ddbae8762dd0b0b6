"""Statistics, exports, and the pages that present them."""
