"""The regular expressions and names that the synonyms of several kinds share."""

MOVE = r"(?:merg|mov|swerv|pull|drift|steer|shift|chang|switch|veer|slid|squeez|weav)(?:es?|s|ed|ing)?"
TURN = r"turn(?:s|ed|ing)?"
FEW_WORDS = r"(?: [a-z]+){0,5}?"

# A caption can say that another road user changes lanes or turns, which fits several kinds.
OTHERS_LANE_CHANGE = "others_lane_change"
OTHERS_TURN = "others_turn"
