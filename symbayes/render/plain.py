"""LaTeX mathematics as Unicode text for a terminal."""

import re
import unicodedata

from symbayes.render.glyphs import CHARACTERS, OPERATORS, RELATIONS
from symbayes.render.mathlist import ACCENTS, FRACTIONS, SIZES, TEXT, Atom, parse, split

_ABOVE = dict(zip("0123456789−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"))
_BELOW = dict(zip("0123456789+ijn", "₀₁₂₃₄₅₆₇₈₉₊ᵢⱼₙ"))
_SETS = dict(zip("RNZ", "ℝℕℤ"))
_SPELLED = {r"\,": " ", r"\;": " ", "\\ ": " ", r"\quad": " ", r"\qquad": " ", "~": " ", "\\\\": "; ", "-": "−"}
_SPELLED |= {r"\!": "", "&": "", r"\displaystyle": "", r"\textstyle": "", r"\limits": "", r"\hline": ""}
_SPELLED |= {r"\textbackslash": "\\", r"\textless": "<", r"\textgreater": ">", r"\textbar": "|"}
_SPACED = {"=", "<", ">", "+", "-", r"\times", r"\cdot", r"\pm", r"\cup", r"\overset"} | {f"\\{n}" for n in RELATIONS}
_SIMPLE = re.compile(r"[^\W\d_][\u0300-\u036f]*[₀-₉ᵢⱼₙ]*|\d+(\.\d+)?|∞|\*")


def plain(latex: str) -> str:
    """The formula on one line. A stacked fraction or a long script gets the brackets that it then needs."""
    return unicodedata.normalize("NFC", _line(parse(latex)))


def _line(atoms: list[Atom], script: bool = False) -> str:
    line = ""
    for k, atom in enumerate(atoms):
        word = _nucleus(atom, script) + _script(atom.below, "_", _BELOW) + _script(atom.above, "^", _ABOVE)
        following = next((later.token for later in atoms[k + 1 :] if later.token != " "), "")
        if atom.token in _SPACED and not script:
            unary = atom.token in ("+", "-") and re.search(r"(^|[(\[{,;=<>≤≥≈∝↦≠∈~]|\| ) *$", line)
            word = word if unary else f" {word} "
        elif atom.token in FRACTIONS and (atom.above or _touches(atoms, k)):
            word = f"({_nucleus(atom, script)}){_script(atom.above, '^', _ABOVE)}"
        elif atom.token in (",", ";") and not script:
            word += " "
        elif (atom.above or atom.below) and re.search(r"[_^]\w+$", word) and re.match(r"\\?[^\W_]", following):
            word += "" if following in SIZES else " "
        line += word
    return re.sub(r"(?<=[(\[{⌊]) | (?=[)\]}⌋,])", "", re.sub(" +", " ", line)).strip()


def _touches(atoms: list[Atom], k: int) -> bool:
    """Whether a factor stands next to the k-th atom."""
    before = [atom.token for atom in atoms[:k] if atom.token != " "][-1:]
    after = [atom.token for atom in atoms[k + 1 :] if atom.token != " "][:1]
    apart = _SPACED | {",", ";", "&", "."}
    return any(token not in apart | {"(", r"\left"} for token in before) or any(
        token not in apart | {")", r"\right"} for token in after
    )


def _script(atoms: list[Atom], mark: str, small: dict[str, str]) -> str:
    if not atoms:
        return ""
    text = _line(atoms, True)
    if all(character in small for character in text):
        return "".join(small[character] for character in text)
    return mark + (text if _SIMPLE.fullmatch(text) or (mark == "_" and text.isalnum()) else f"({text})")


def _bracketed(text: str) -> str:
    return text if _SIMPLE.fullmatch(text) else f"({text})"


def _nucleus(atom: Atom, script: bool) -> str:
    token = atom.token
    if token in TEXT:
        return "".join(inner.token if len(inner.token) == 1 else _nucleus(inner, True) for inner in atom.arguments[0])
    if token.startswith(r"\begin"):
        rows = [[_line(cell) for cell in split(row, "&")] for row in split(atom.arguments[0], "\\\\")]
        if "matrix" in token:
            return "[" + ", ".join(f"[{', '.join(row)}]" for row in rows) + "]"
        lines = [" ".join(row) for row in rows]
        return "{" + "; ".join(lines) + "}" if "cases" in token else " ".join(lines)
    parts = [_line(argument, script) for argument in atom.arguments]
    if token in FRACTIONS:
        return f"{_bracketed(parts[0])}/{_bracketed(parts[1])}"
    if token == r"\binom":
        return f"C({parts[0]}, {parts[1]})"
    if token == r"\sqrt":
        return "√" + _bracketed(parts[0])
    if token == r"\overset":
        return f"{parts[1]}{parts[0]}"
    if token in ACCENTS:
        return parts[0] + ACCENTS[token]
    if token == r"\mathbb":
        return _SETS.get(parts[0], parts[0])
    if parts:
        return "" if token in SIZES and parts[0] == "." else parts[-1]
    if token in _SPELLED or not token.startswith("\\"):
        return _SPELLED.get(token, token)
    return CHARACTERS.get(token[1:], token[1:] if token[1:] in OPERATORS or len(token) == 2 else token)
