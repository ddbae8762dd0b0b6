"""The nouns and wordings that captions and queries share."""
