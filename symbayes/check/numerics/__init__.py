"""The value of a term at a seeded point, apart from the engine and its verifier, whose output it checks too."""
