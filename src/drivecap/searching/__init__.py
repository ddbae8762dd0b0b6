"""Search and questions over a library.

`engine` is the way in. `parser` turns text into a typed `query`, `facts` finds where that holds, and
`ranking` scores those matches and the pictures that `index` has stored. `asking` answers questions.
"""
