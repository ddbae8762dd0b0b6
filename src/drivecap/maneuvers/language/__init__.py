"""This package holds the nouns and wordings that captions and queries share."""
