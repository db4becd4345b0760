"""Following a document: which statements declare, define or claim, and what the words round them add."""
