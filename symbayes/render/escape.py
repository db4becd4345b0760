"""Users' text."""


def checked_mathematics(latex: str, place: str) -> str:
    return latex
