"""Mathematics as people type it: from a document to statements, and from a side of a statement to a syntax tree."""
