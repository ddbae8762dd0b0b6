"""The one reader of English, for searches, questions and captions.

It tags the spans of a text from a lexicon, and attaches each to the nearest one of a type that can take it.
Nothing is read twice, so the time is linear in the text.
"""
