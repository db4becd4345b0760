"""LaTeX commands and the characters that they stand for."""


def _paired(names: str, characters: str) -> dict[str, str]:
    return dict(zip(names.split(), characters, strict=True))


GREEK = _paired(
    "alpha beta gamma delta varepsilon epsilon zeta eta vartheta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon varphi phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega",
    "αβγδεϵζηϑθικλμνξπρστυφϕχψωΓΔΘΛΞΠΣΥΦΨΩ",
)
RELATIONS = _paired(
    "leq le geq ge neq ne approx sim propto in notin equiv subset longrightarrow rightarrow to longmapsto mapsto "
    "Longrightarrow Rightarrow Longleftrightarrow iff downarrow uparrow mid",
    "≤≤≥≥≠≠≈~∝∈∉≡⊂→→→↦↦⇒⇒⇔⇔↓↑|",
)
OPERATIONS = _paired("times cdot pm mp cup cap setminus ast", "×·±∓∪∩∖*")
SIGNS = _paired(
    "infty partial nabla ell cdots dots ldots sum prod int emptyset square top lfloor rfloor lceil rceil langle rangle "
    "lvert rvert vert lVert rVert Vert | lbrace rbrace neg",
    "∞∂∇ℓ⋯……Σ∏∫∅□⊤⌊⌋⌈⌉⟨⟩|||‖‖‖‖{}¬",
)
CHARACTERS = SIGNS | OPERATIONS | RELATIONS | GREEK
COMMANDS = {character: name for name, character in CHARACTERS.items() if not character.isascii()} | {"µ": "mu"}
_TRIGONOMETRIC = (
    "sin",
    "cos",
    "tan",
    "cot",
    "sec",
    "csc",
    "sinh",
    "cosh",
    "tanh",
    "coth",
    "arcsin",
    "arccos",
    "arctan",
)
OPERATORS = frozenset(("log", "ln", "exp", "max", "min", "sup", "inf", "lim", "arg", "det", "Pr", *_TRIGONOMETRIC))
