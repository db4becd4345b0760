"""What ten times the input costs."""

import random
import tempfile
from pathlib import Path

from benchmarks.process import SYMBAYES, cost

ASKS = '[[ask]]\nfind = "bayes_rule"\n'


def _rows(folder: Path, size: int) -> tuple[str | Path, ...]:
    rng = random.Random(size)
    (folder / "data.csv").write_text("x\n" + "".join(f"{rng.gauss(1, 2):.6f}\n" for _ in range(size)))
    model = 'likelihood = "Normal(theta, 4)"\nprior = "Normal(0, 1)"\nparameter = "theta"\niid = "n"\n'
    (folder / "problem.toml").write_text(model + 'data = { file = "data.csv", x = "x" }\n' + ASKS)
    return "derive", folder / "problem.toml"


def _components(folder: Path, size: int) -> tuple[str | Path, ...]:
    prior = " + ".join(f"Beta({k + 1}, {size - k})/{size}" for k in range(size))
    model = f'likelihood = "Bernoulli(p)"\nprior = "{prior}"\nparameter = "p"\niid = "n"\ndata = [1, 0, 1]\n'
    (folder / "problem.toml").write_text(model + ASKS)
    return "derive", folder / "problem.toml"


def _formulas(folder: Path, size: int) -> tuple[str | Path, ...]:
    lines = [f"Then $$(y+{k})^2 = y^2+{2 * k}y+{k * k}.$$\n" for k in range(1, size + 1)]
    (folder / "notes.md").write_text("\n".join(lines))
    return "check", folder / "notes.md"


def scaling() -> None:
    inputs = {"rows of data": (_rows, 100_000), "mixture components": (_components, 3), "formulas": (_formulas, 200)}
    for name, (write, size) in inputs.items():
        with tempfile.TemporaryDirectory() as folder:
            runs = {n: cost(*SYMBAYES, *write(Path(folder), n)) for n in (size, 10 * size)}
        parts = [f"{n}: {r.seconds:.1f}, {r.megabytes:.0f} MB" + ", FAILED" * bool(r.status) for n, r in runs.items()]
        print(f"{name:22}" + "; ".join(parts), flush=True)
