"""The thesis's other ways to classify and reject, on the product's own features."""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import entr, log_softmax, softmax
from sklearn.neural_network import MLPClassifier
from sklearn.svm import OneClassSVM

from benchmarks.places.peers import fit_logistic
from hereabouts.models.arrays import Floats
from hereabouts.models.places.evidence import Votes

# From a time, a frame's logits and its summary vector, to the chance that it is elsewhere.
Doubt = Callable[[float, Floats, Floats], float]
CONFIDENCE = 3000  # what all views together weigh against a logistic head's penalty
_WINDOW = 3  # looks, about a second of video


def variation_ratio() -> Doubt:
    """Furnari, 2.10."""
    votes = Votes()
    return lambda t, logits, _: votes.variation(t, int(logits.argmax()))


def one_class_svm(summaries: Sequence[Floats]) -> Callable[[], Doubt]:
    """Furnari, 2.5.1: a one-class SVM goes before the classifier."""
    rows = np.concatenate(summaries)
    svm = OneClassSVM(nu=0.1).fit(rows[:: len(rows) // 1000 + 1])
    return lambda: lambda _t, _logits, summary: float(svm.predict(summary[None])[0] < 0)


def entropy(summaries: Sequence[Floats], logits: Sequence[Floats]) -> Callable[[], Doubt]:
    """Furnari, 2.4 to 2.6. The thesis sets its threshold on negatives; here, on left-out places."""
    known, strange = [], []
    for index, views in enumerate(summaries):
        others = [*summaries[:index], *summaries[index + 1 :]]
        weight, bias = fit_logistic(others, CONFIDENCE)
        known += _window_entropies(logits[index], len(summaries))
        strange += _window_entropies(views @ weight.T + bias, len(others))
    candidates = np.quantile(known + strange, np.linspace(0, 1, 101))
    merit = [np.mean(np.less(strange, c)) + np.mean(np.greater_equal(known, c)) for c in candidates]
    threshold = candidates[int(np.argmax(merit))]

    def start() -> Doubt:
        recent: deque[Floats] = deque(maxlen=_WINDOW)

        def doubt(_t: float, row: Floats, _summary: Floats) -> float:
            recent.append(row)
            return float(_window_entropies(np.array(recent), len(row))[0] < threshold)

        return doubt

    return start


def dense_layers(summaries: Sequence[Floats]) -> Callable[[Floats], Floats]:
    """Two trained dense layers in place of the logistic head; returns logits."""
    model = MLPClassifier((256, 256), max_iter=30, random_state=0).fit(*_labelled(summaries))
    return lambda summary: np.log(model.predict_proba(summary[None])[0] + 1e-9)


def thesis_evidence(logits: Floats, doubt: float) -> Floats:
    """Furnari, 2.12, as log-likelihoods."""
    return np.log(np.append((1 - doubt) * softmax(logits), doubt) + 1e-3)


def _window_entropies(logits: Floats, classes: int) -> list[float]:
    """Return the log-transformed entropy of each window, as a share of its greatest value."""
    windows = np.array_split(log_softmax(logits, axis=1), max(len(logits) // _WINDOW, 1))
    logs = np.array([log_softmax(window.sum(0)) for window in windows])
    return (entr(logs / logs.sum(1, keepdims=True)).sum(1) / np.log(classes)).tolist()


def _labelled(summaries: Sequence[Floats]) -> tuple[Floats, Floats]:
    labels = np.repeat(np.arange(len(summaries)), [len(views) for views in summaries])
    return np.concatenate(summaries), labels
