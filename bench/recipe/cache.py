"""The tests that the recipe is judged on, and the cached scores of candidates and peers on them."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold

from bench.peers.classifiers import PEERS
from bench.peers.tasks import TASKS, Task, locate, read_netflow, read_plain

SEEDS = 6
# The tutorial keeps 92 spam messages beside 2,788 others, and trains on four fifths.
TUTORIAL_SPAM, TUTORIAL_SHARE = 74, 92 / 2788


@dataclass(frozen=True)
class Test:
    """A figure is the mean over its parts, each a task and the number of one of its test files."""

    name: str
    data_set: str
    parts: tuple[tuple[str, int], ...]
    shifted: bool = False
    # With rare set, the figure is average precision at the tutorial's share of positives, and else ROC-AUC.
    rare: bool = False

    def measure(self, labels: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> float:
        if not self.rare:
            return 100 * float(roc_auc_score(labels, scores, sample_weight=weights))
        scale = TUTORIAL_SHARE * weights[labels == 0].sum() / weights[labels == 1].sum()
        return 100 * float(average_precision_score(labels, scores, sample_weight=weights * np.where(labels, scale, 1)))


def folds(name: str, count: int) -> tuple[tuple[str, int], ...]:
    return tuple((f"{name}-{k}", 0) for k in range(count))


TESTS = (
    Test("Kyoto 2006, IID", "kyoto", (("kyoto", 0),)),
    Test("Kyoto 2006 to late 2006", "kyoto", (("kyoto", 1),), shifted=True),
    Test("Kyoto 2006 to 2015", "kyoto", (("kyoto", 2), ("kyoto", 3)), shifted=True),
    Test("Kyoto 2015, IID", "kyoto", (("kyoto-back", 0),)),
    Test("Kyoto 2015 to 2006", "kyoto", (("kyoto-back", 1),), shifted=True),
    Test("NSL-KDD", "nsl-kdd", (("nsl-kdd", 0),), shifted=True),
    Test("CIC", "cic", (("cic", 0),), shifted=True),
    Test("Zeek, ctu-011", "zeek", (("zeek", 0),)),
    Test("Zeek, IoT-23", "zeek", (("zeek", 1),), shifted=True),
    Test("nf-bot-iot", "nf-bot-iot", folds("nf-bot-iot", 1)),
    Test("Spambase", "spambase", folds("spambase", 3)),
    Test("Spambase, 92 positives", "spambase", folds("tutorial", 5), rare=True),
    Test("mammography", "mammography", folds("mammography", 3)),
    Test("shuttle", "shuttle", folds("shuttle", 1)),
)


def splits() -> Iterator[tuple[str, pd.DataFrame, np.ndarray, np.ndarray]]:
    """Yields the fixed splits of the data sets that have none: name, rows, and those that train and that test."""
    netflow = pd.read_csv(locate("netflow/nf-bot-iot-v2.csv.gz"), engine="pyarrow")
    spambase = pd.read_csv(locate("imbalanced/spambase.data"), header=None).add_prefix("f")
    mammography = pd.read_csv(locate("imbalanced/mammography.csv"), header=None).add_prefix("f")
    spambase["label"], mammography["label"] = spambase.pop("f57"), (mammography.pop("f6") == "'1'").astype(int)
    rng = np.random.default_rng(0)
    for name, frame, label, count, used in (
        ("nf-bot-iot", netflow, "Label", 2, 1),
        ("shuttle", pd.read_csv(locate("imbalanced/shuttle.csv.gz")), "label", 2, 1),
        ("mammography", mammography, "label", 3, 3),
        ("spambase", spambase, "label", 3, 3),
        ("tutorial", spambase, "label", 5, 5),
    ):
        y = frame[label].to_numpy()
        for k, (train, test) in enumerate(
            list(StratifiedKFold(count, shuffle=True, random_state=0).split(y, y))[:used]
        ):
            if name == "tutorial":  # All other spam is tested, since 18 positives would be mostly noise.
                spare = rng.permutation(train[y[train] == 1])[TUTORIAL_SPAM:]
                train, test = np.setdiff1d(train, spare), np.union1d(test, spare)
            yield f"{name}-{k}", frame, train, test


def tasks(cache: Path) -> dict[str, Task]:
    found = {}
    for name in dict.fromkeys(task for test in TESTS for task, _ in test.parts):
        (cache / name).mkdir(parents=True, exist_ok=True)
        reader = read_netflow if name.startswith("nf-") else read_plain
        found[name] = TASKS.get(name) or Task(reader, [f"{cache}/{name}-train.csv"], [f"{cache}/{name}-test.csv"])
    if not all(locate(task.test[0]).exists() for task in found.values()):
        for name, frame, train, test in splits():
            frame.iloc[train].to_csv(found[name].train[0], index=False)
            frame.iloc[test].to_csv(found[name].test[0], index=False)
    return found


def score_candidates(cache: Path, program: Path) -> None:
    for name, task in tasks(cache).items():
        train = ",".join(str(locate(file)) for file in task.train)
        subprocess.run([program, cache / name, str(SEEDS), train, *map(locate, task.test)], check=True)


def peer_figures(cache: Path) -> dict[str, dict[str, float]]:
    """Returns the figure of each peer on each test. The boosters draw nothing at random, so they run once."""
    path = cache / "peers.json"
    if not path.exists():
        figures: dict[str, dict[str, list[float]]] = {test.name: {} for test in TESTS}
        for name, task in tasks(cache).items():
            train, files = task.read(*task.train), [task.read(file) for file in task.test]
            for peer, seed in (("xgboost", 0), ("lightgbm", 0), *(("forest", seed) for seed in range(SEEDS))):
                model = PEERS[peer](seed)
                model.fit(train.x, train.y)
                for test in TESTS:
                    for rows in (files[k] for part, k in test.parts if part == name):
                        figure = test.measure(rows.y, model.score(rows.x), np.ones(len(rows.y)))
                        figures[test.name].setdefault(peer, []).append(figure)
        path.write_text(json.dumps({t: {p: np.mean(f) for p, f in peers.items()} for t, peers in figures.items()}))
    return dict(json.loads(path.read_text()))


@dataclass
class Part:
    """The distinct rows of a test file: how many of each class they stand for, and log odds by candidate and seed."""

    benign: np.ndarray
    attacks: np.ndarray
    log_odds: dict[str, np.ndarray]
    # Mean CPU seconds by candidate, to train and to score all test files of the task.
    seconds: dict[str, np.ndarray]


def load_part(cache: Path, task: str, file: int) -> Part:
    counts = [np.fromfile(cache / task / f"rows.{k}", "<f4").reshape(2, -1) for k in range(file + 1)]
    start = 2 + sum(c.shape[1] for c in counts[:-1])
    part = Part(counts[-1][0], counts[-1][1], {}, {})
    for name in sorted(p.stem for p in (cache / task).glob(f"*.{SEEDS - 1}") if p.stem != "rows"):
        runs = np.stack([np.fromfile(cache / task / f"{name}.{seed}", "<f4") for seed in range(SEEDS)])
        part.log_odds[name], part.seconds[name] = runs[:, start : start + len(part.benign)], runs[:, :2].mean(0)
    return part
