"""The nonparametric maximum likelihood estimate of the prior, by Wang's constrained Newton method."""

from dataclasses import dataclass

import numpy as np
import sympy as sp

from symbayes.algebra.case import Stuck
from symbayes.derivation.display import Against, Frac, Indexed, Name, Random, Times, call
from symbayes.algebra.functions import SampleSum
from symbayes.derivation.steps import Table, chain
from symbayes.errors import Unknown
from symbayes.methods.empirical.arrays import evaluate
from symbayes.methods.empirical.ensemble import Ensemble, Fit, Procedure, cell, noting_cells, require_squared_error
from symbayes.methods.empirical.pseudocode import pseudocode
from symbayes.methods.empirical.rows import Rows
from symbayes.methods.likelihood import state_sampling
from symbayes.verify.wide import Array

epsilon = 1e-10
_ACCEPTED = 1e-6
_MOST_ROWS = 4000
_GRID = 400
_MOST_ROUNDS = 200
_MOST_SHOWN = 15


def npmle(ensemble: Ensemble) -> Procedure:
    work, theta, x, size = ensemble.work, ensemble.theta, ensemble.x, ensemble.size
    require_squared_error(work, "npmle")
    target = work.scalar_target()
    try:
        own = ensemble.own_estimate()
    except Stuck:
        raise Unknown("npmle needs the maximum likelihood estimate from one unit, which has no closed form") from None
    state_sampling(work)
    nu, fitted = Name(r"\nu"), Name(r"\widehat\nu")
    density, j = call("p", x, given=[theta]), Name("j")
    measure = Against(density, call(nu, Name("d#1", theta)))
    work.say(
        "Leave the prior {} unrestricted, and write {} for the density of one observation. Its marginal density is",
        nu,
        density,
        show=chain(call(r"f_\nu", x), ":=", measure),
    )
    work.say(
        "and the nonparametric maximum likelihood estimate is",
        show=chain(fitted, ":=", Name(r"\arg\max_\nu #1", SampleSum(Name(r"\log #1", call(r"f_\nu", x))))),
    )
    slope = Times(Frac(1, size), SampleSum(Frac(density, call(r"f_{\widehat\nu}", x))))
    atom, weight = Indexed(theta, j), Indexed(Name("w"), j)
    work.say(
        "By Lindsay's theorem there is a maximiser with at most {} atoms {}, of weights {}, and a prior is a maximiser"
        " exactly when, for every {},",
        size,
        atom,
        weight,
        theta,
        show=Name(r"#1=#2\le 1", call("D", theta), slope),
        verified="theorem",
    )
    work.say("This condition also drives the search:", show=pseudocode(fit_prior), minor=True, verified="definition")
    look, joint = ensemble.rule_look(r"\delta_{\widehat\nu}"), Times(weight, call("p", x, given=[atom]))
    sums = (Name(r"\sum_j #1", term) for term in (Times(target.xreplace({theta: atom}), *joint.args), joint))
    work.say(
        "The empirical Bayes rule is the posterior mean under it,", show=chain(look, ":=", Frac(*sums), boxed=True)
    )

    def fit(rows: Rows) -> Fit:
        pooled = rows.pooled(_MOST_ROWS)
        problem = _Problem(ensemble, pooled, ensemble.numbers(own, pooled))
        found = _as_fit(problem, target, problem.settled(fit_prior(problem)))
        return noting_cells(found, work, len(pooled)) if len(pooled) < len(rows.distinct) else found

    k, count = sp.Symbol("j", integer=True), sp.Function("atoms")(Random(x).args[0])
    places, masses = sp.Function("atom")(k), sp.Function("weight")(k)
    terms = [(g * ensemble.density).xreplace({theta: places}) * masses for g in (target, sp.S.One)]
    return Procedure(sp.Sum(terms[0], (k, 1, count)) / sp.Sum(terms[1], (k, 1, count)), look, fit, (target,))


def fit_prior(L: "_Problem") -> "_Prior":
    nu = spread_over_grid(L)
    while largest_D(nu) > 1 + epsilon and improving(nu):
        nu = add_atoms_at_peaks_of_D(nu)
        nu = newton_step_on_weights(nu)
    return nu


class _Problem:
    """The likelihoods of the rows, each scaled to be 1 at its own maximum. Atoms lie between these maxima."""

    def __init__(self, ensemble: Ensemble, rows: Rows, own: Array) -> None:
        self.ensemble, self.rows, self.shares = ensemble, rows, rows.counts / rows.size
        self.tops = ensemble.logs(ensemble.density, rows, {ensemble.theta: own})
        if not np.isfinite(self.tops).all():
            raise Unknown("the likelihood of some unit has no finite maximum, so the prior cannot be fitted")
        places = np.unique(own)
        crowded = places[np.linspace(0, len(places) - 1, min(len(places), _GRID)).round().astype(int)]
        between = np.interp(
            np.arange(0, len(crowded) - 1, 1 / max(1, _GRID // len(crowded))), range(len(crowded)), crowded
        )
        grid = np.concatenate([crowded, between, np.linspace(places[0], places[-1], _GRID // 2)])
        self.own, self.grid = own, np.unique(grid.round() if ensemble.theta.is_integer else grid)
        self.on_grid = self.likelihoods(self.grid)

    def likelihoods(self, atoms: Array) -> Array:
        """One row for each atom."""
        logs = self.ensemble.logs(self.ensemble.density, self.rows, {self.ensemble.theta: atoms[:, None]})
        return np.exp(logs - self.tops)

    def prior(self, atoms: Array, weights: Array, rounds: int = 0, stalled: bool = False) -> "_Prior":
        kept = weights > 0
        marginal = weights[kept] @ self.likelihoods(atoms[kept]) / weights.sum()
        return _Prior(
            self, atoms[kept], weights[kept] / weights.sum(), marginal, *self.peaks(marginal), rounds, stalled
        )

    def peaks(self, marginal: Array) -> tuple[Array, Array]:
        """The local maxima of D, with its values: found on the grid, and closed in on between its points."""
        pull = self.shares / marginal
        slopes = self.on_grid @ pull
        padded = np.concatenate([[-np.inf], slopes, [-np.inf]])
        at = np.flatnonzero((slopes > padded[:-2]) & (slopes >= padded[2:]))
        best, height = self.grid[at], slopes[at]
        low, high = self.grid[np.maximum(at - 1, 0)], self.grid[np.minimum(at + 1, len(slopes) - 1)]
        for _ in range(0 if self.ensemble.theta.is_integer else 18):
            tried = np.stack([(low + best) / 2, (best + high) / 2])
            left, right = (self.likelihoods(tried.ravel()) @ pull).reshape(2, -1)
            side = np.where((left > height) & (left >= right), 0, np.where(right > height, 2, 1))
            line = np.stack([low, tried[0], best, tried[1], high])
            low, best, high = (np.choose(side + k, line) for k in range(3))
            height = np.choose(side, [left, height, right])
        return best, height

    def settled(self, nu: "_Prior") -> "_Prior":
        """The prior with each cluster of atoms at one peak of D made one atom, unless that spoils it."""
        if not largest_D(nu) <= 1 + _ACCEPTED:
            raise Unknown("the search for the nonparametric prior did not converge")
        cluster = np.abs(nu.atoms[:, None] - nu.peaks).argmin(axis=1)
        weights = np.bincount(cluster, nu.weights)
        atoms = np.bincount(cluster, nu.weights * nu.atoms) / np.where(weights > 0, weights, 1)
        if not self.ensemble.theta.is_integer:
            for merged in (self._stationary(atoms[weights > 0], weights[weights > 0]), self.prior(atoms, weights)):
                if largest_D(merged) <= max(1 + 1e-8, largest_D(nu)):
                    return merged
        return nu

    def _stationary(self, atoms: Array, weights: Array) -> "_Prior":
        """The nearby prior at whose atoms D is 1, and level too unless the atom is at an end of the grid."""
        from scipy.optimize import root

        inner = (atoms > self.grid[0]) & (atoms < self.grid[-1])
        place = np.searchsorted(self.grid, atoms[inner])
        width = np.minimum(atoms[inner] - self.grid[0], self.grid[-1] - atoms[inner])
        width = np.minimum(width, 10 * (self.grid[place] - self.grid[place - 1]))

        def moved(z: Array) -> tuple[Array, Array]:
            places = atoms.copy()
            places[inner] += z[len(atoms) :] * width
            return places, weights * np.exp(z[: len(atoms)])

        def misses(z: Array) -> Array:
            places, masses = moved(z)
            at = self.likelihoods(places)
            above, below = (self.likelihoods(places[inner] + side * 1e-3 * width) for side in (1, -1))
            pull = self.shares / (masses @ at)
            return np.append(at @ pull - 1, (above - below) @ pull / 2e-3)

        start = np.zeros(len(atoms) + inner.sum())
        with np.errstate(all="ignore"):
            found = root(lambda z: misses(z - 1), start + 1, options={"xtol": 1e-13, "maxfev": 8 * len(start)}).x - 1
        return self.prior(*moved(found if np.abs(found).max() < 1 else start))


@dataclass(frozen=True)
class _Prior:
    problem: _Problem
    atoms: Array
    weights: Array
    marginal: Array
    peaks: Array
    heights: Array
    rounds: int = 0
    stalled: bool = False


def spread_over_grid(L: _Problem) -> _Prior:
    """Equal weights on a few points of the grid, and on the maximum of every row that these leave unexplained."""
    step = max(1, len(L.grid) // 20)
    atoms, covered = [*L.grid[::step]], L.on_grid[::step].max(axis=0)
    while covered.min() < 1e-3:
        atoms.append(L.own[covered.argmin()])
        covered = np.maximum(covered, L.likelihoods(np.array(atoms[-1:]))[0])
    return L.prior(np.unique(atoms), np.ones(len(np.unique(atoms))))


def largest_D(nu: _Prior) -> float:
    return float(nu.heights.max())


def improving(nu: _Prior) -> bool:
    return not nu.stalled and nu.rounds < _MOST_ROUNDS


def add_atoms_at_peaks_of_D(nu: _Prior) -> _Prior:
    fresh = np.setdiff1d(nu.peaks[nu.heights > 1], nu.atoms)
    atoms, weights = np.append(nu.atoms, fresh), np.append(nu.weights, np.zeros(len(fresh)))
    return _Prior(nu.problem, atoms, weights, nu.marginal, nu.peaks, nu.heights, nu.rounds)


def newton_step_on_weights(nu: _Prior) -> _Prior:
    """Maximise a quadratic model of the log-likelihood over the simplex, and go as far towards that as pays."""
    from scipy.optimize import nnls

    problem = nu.problem
    ratios = problem.likelihoods(nu.atoms) / nu.marginal
    system = np.vstack([np.sqrt(problem.shares)[:, None] * (ratios.T - 2), np.ones(len(nu.atoms))])
    lengths = np.linalg.norm(system, axis=0)
    wanted = nnls(system / lengths, np.append(np.zeros(len(nu.marginal)), 1), maxiter=50 * len(nu.atoms))[0] / lengths
    change = wanted / wanted.sum() - nu.weights
    for step in 0.5 ** np.arange(30):
        growth = step * (change @ ratios)
        if growth.min() > -0.99 and problem.shares @ np.log1p(growth) > -1e-16:
            return problem.prior(nu.atoms, nu.weights + step * change, nu.rounds + 1, np.abs(growth).max() < 1e-13)
    return problem.prior(nu.atoms, nu.weights, nu.rounds + 1, stalled=True)


def _as_fit(problem: _Problem, target: sp.Expr, nu: _Prior) -> Fit:
    ensemble, order = problem.ensemble, np.argsort(nu.atoms)
    atoms, weights = nu.atoms[order], nu.weights[order]
    at = {ensemble.theta: atoms[:, None]}

    def joint(rows: Rows) -> Array:
        return ensemble.logs(ensemble.density, rows, at) + np.log(weights)[:, None]

    def rule(rows: Rows) -> Array:
        parts = []
        for chunk in rows.chunks():
            logs, values = joint(chunk), evaluate(target, {**ensemble.constants, **chunk.columns, **at}).x
            with np.errstate(all="ignore"):
                shares = np.exp(logs - logs.max(axis=0))
                parts.append(np.where(logs > -np.inf, shares * values, 0).sum(axis=0) / shares.sum(axis=0))
        return np.concatenate(parts)

    def state() -> None:
        count = f"{len(atoms)} atoms" if len(atoms) > 1 else "one atom"
        lead = f"The fitted prior has {count}, and it meets the condition to six decimal places"
        table = Table((ensemble.theta, "weight"), tuple((cell(a), cell(w)) for a, w in zip(atoms, weights)))
        few = len(atoms) <= _MOST_SHOWN
        ensemble.work.say(lead + (":" if few else "."), show=[table] * few, verified="numeric")

    height = problem.rows.counts @ (np.log(nu.marginal) + problem.tops)
    extras = {"atoms": atoms.tolist(), "weights": weights.tolist(), "log_likelihood": float(height)}
    return Fit(rule, lambda rows: np.exp(joint(rows)).sum(axis=0), state, extras)
