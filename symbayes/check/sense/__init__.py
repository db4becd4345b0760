"""What a formula means: from its syntax and the facts so far to a term, under each sensible reading."""
