"""A greedy search for weights over cached log odds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from bench.recipe.cache import SEEDS, TESTS, TUTORIAL_SHARE, Part, Test, load_part, peer_figures

# Each candidate has two places in WEIGHTS: for rows near the training rows, and far from them.
type Places = tuple[tuple[int, int], ...]

WEIGHTS = (0, 0.06, 0.1, 0.16, 0.25, 0.4, 0.63, 1, 1.6)
# An error is 100 less the figure. This much is added to it, so that tests near 100 do not decide everything.
SLACK = 0.3
# What a member must take off the loss to be kept, and what any step must.
MEMBER_PRICE, LEAST_GAIN = 0.015, 0.003
# The most CPU time that a recipe may take to train and score, as a multiple of one member's on the same tasks.
BUDGET, BUDGET_UNIT = 6.5, "forest"
# The search starts from one member of each family: boosting near the training rows, and the others far from them.
START = {
    "boost-half": (6, 2),
    "balanced-extra": (3, 6),
    "corrupted-forest": (3, 5),
    "views-2": (3, 3),
    "distance": (3, 3),
}
START_GATE = "gate-large"
# The best figure of any released default, and its seed noise: half the range of three seeds, or at least 0.05.
RELEASED = {
    "Kyoto 2006, IID": (99.76, 0.05),
    "Kyoto 2006 to late 2006": (97.57, 0.5),
    "Kyoto 2006 to 2015": (80.77, 0.6),
    "Kyoto 2015, IID": (99.16, 0.05),
    "Kyoto 2015 to 2006": (92.37, 0.8),
    "NSL-KDD": (96.56, 0.1),
    "CIC": (99.22, 0.2),
    "Zeek, IoT-23": (90.98, 1.1),
    "Spambase": (98.89, 0.05),
    "Spambase, 92 positives": (75.51, 0.8),
    "mammography": (94.54, 0.4),
}
SAMPLE_ROWS, SCORE_BINS = 10_000, 4096


@dataclass(frozen=True)
class Recipe:
    gate: str
    weights: dict[str, tuple[float, float]]

    def scores(self, log_odds: dict[str, np.ndarray]) -> np.ndarray:
        near, far = (sum(w[side] * log_odds[name] for name, w in self.weights.items()) for side in (0, 1))
        return np.asarray(near + (far - near) / (1 + np.exp(-log_odds[self.gate])))


class Sample:
    """Some rows of a part, on which a figure is estimated from histograms, with no sorting."""

    def __init__(self, part: Part, rare: bool) -> None:
        rng, rows, weights = np.random.default_rng(0), [], []
        for counts in (part.benign, part.attacks):
            chance = np.minimum(counts * SAMPLE_ROWS / np.count_nonzero(counts), 1)
            rows.append(np.flatnonzero(rng.random(len(counts)) < chance))
            weights.append(counts[rows[-1]] / chance[rows[-1]])
        self.log_odds = {name: z.take(np.concatenate(rows), 1) for name, z in part.log_odds.items()}
        self.weights, self.rare = np.tile(np.concatenate([w / w.sum() for w in weights]), SEEDS), rare
        labels = np.repeat([0, 1], [len(r) for r in rows])
        self.histogram = (2 * np.arange(SEEDS)[:, None] + labels) * SCORE_BINS

    def figures(self, scores: np.ndarray) -> np.ndarray:
        """Takes scores by seed and row, and returns a figure for each seed."""
        falling = scores.max() - scores + 1e-6
        bins = self.histogram + (falling * ((SCORE_BINS - 1) / falling.max())).astype(np.int32)
        shares = np.bincount(bins.ravel(), self.weights, 2 * SEEDS * SCORE_BINS).reshape(SEEDS, 2, -1)
        above = shares.cumsum(2)
        if self.rare:
            precision = above[:, 1] / (above[:, 1] + above[:, 0] / TUTORIAL_SHARE + 1e-12)
            return np.asarray(100 * (shares[:, 1] * precision).sum(1))
        return np.asarray(100 * (shares[:, 0] * (above[:, 1] - shares[:, 1] / 2)).sum(1))


def neighbours(places: Places) -> Iterator[Places]:
    """Yields the recipes with one member added, dropped, replaced or reweighted, or all far weights scaled."""
    top = len(WEIGHTS) - 1
    for i, (near, far) in enumerate(places):
        pairs = {(0, 0), (0, far), (near, 0)} if near or far else set()
        for step in (-1, 1) if pairs else ():
            pairs |= {(near + step, far), (near, far + step), (near + step, far + step)}
        for start in (3, 6):
            pairs |= {(near or start, far), (near, far or start), (near or start, far or start)}
        for pair in sorted(pairs):
            if min(pair) >= 0 and max(pair) <= top:
                yield (*places[:i], pair, *places[i + 1 :])
        for k in (k for k, other in enumerate(places) if (near or far) and other == (0, 0)):
            yield tuple(places[{i: k, k: i}.get(j, j)] for j in range(len(places)))
    for step in (-1, 1):
        yield tuple((near, far and min(far + step, top)) for near, far in places)


class Search:
    def __init__(self, folder: Path) -> None:
        self.parts = {test: [load_part(folder, *part) for part in test.parts] for test in TESTS}
        cached = list(self.parts[TESTS[0]][0].log_odds)
        self.gates = [name for name in cached if name.startswith("gate")]
        self.names = [name for name in cached if name not in self.gates]
        self.peers = peer_figures(folder)
        self.samples = {test: [Sample(part, test.rare) for part in parts] for test, parts in self.parts.items()}
        self.loss_on = cache(self._loss_on)

    def recipe(self, gate: str, places: Places) -> Recipe:
        pairs = zip(self.names, places, strict=True)
        return Recipe(gate, {name: (WEIGHTS[near], WEIGHTS[far]) for name, (near, far) in pairs if near or far})

    def _loss_on(self, gate: str, places: Places, test: Test) -> float:
        """Returns r⁴ + ln r for r, our error over the best peer's: a shortfall costs much, and a lead still pays.

        A fall from the released figure adds its square, in units of twice the seed noise.
        """
        recipe, peer = self.recipe(gate, places), max(self.peers[test.name].values())
        figures = np.mean([sample.figures(recipe.scores(sample.log_odds)) for sample in self.samples[test]], 0)
        ratios = (100 + SLACK - figures) / (100 + SLACK - peer)
        released, noise = RELEASED.get(test.name, (0, 1))
        fall = max(released - figures.mean(), 0) / (2 * noise)
        return float(np.mean(ratios**4 + np.log(ratios)) + fall**2)

    def choose(self, tests: list[Test]) -> Recipe:
        """Takes the best small change, for as long as that lowers the mean loss on the tests."""
        seconds = np.sum([[self.parts[test][0].seconds[name].sum() for name in self.names] for test in tests], 0)
        costs = seconds / seconds[self.names.index(BUDGET_UNIT)]

        def loss(choice: tuple[str, Places]) -> float:
            used = np.any(choice[1], 1)
            if not np.any(choice[1], 0).all() or costs[used].sum() > BUDGET:
                return float("inf")
            return float(np.mean([self.loss_on(*choice, test) for test in tests]) + MEMBER_PRICE * used.sum())

        def descend(gate: str, places: Places) -> tuple[str, Places]:
            changes = [(gate, other) for other in neighbours(places)] + [(other, places) for other in self.gates]
            best = min(changes, key=loss)
            return descend(*best) if loss(best) < loss((gate, places)) - LEAST_GAIN else (gate, places)

        return self.recipe(*descend(START_GATE, tuple(START.get(name, (0, 0)) for name in self.names)))

    def figures(self, recipe: Recipe, test: Test) -> np.ndarray:
        """Returns the exact figure of each seed."""
        figures = []
        for part in self.parts[test]:
            labels, counts = np.repeat([0, 1], len(part.benign)), np.concatenate([part.benign, part.attacks])
            scores, kept = np.tile(recipe.scores(part.log_odds), 2), counts > 0
            figures.append([test.measure(labels[kept], seed[kept], counts[kept]) for seed in scores])
        return np.asarray(np.mean(figures, 0))
