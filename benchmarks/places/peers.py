"""The two peers: what a user could build instead.

thesis:     float ResNet-18, a logistic head, the variation ratio, Viterbi over the whole walk.
classifier: float MobileNetV3-Large, a logistic head, three agreeing answers over 0.8; live.

`python -m benchmarks.places.peers` writes their networks, once; that needs the `torch` extra.
"""

import sys
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.data import CACHE
from hereabouts.device.sources.recording import Recording
from hereabouts.export.clips import Clip
from hereabouts.export.labels import Segment, segments_of
from hereabouts.models.arrays import Floats, Image, unit_length
from hereabouts.models.backends import open_backend
from hereabouts.models.events import ELSEWHERE

NETWORKS = {"thesis": "resnet18.a1_in1k", "classifier": "mobilenetv3_large_100.ra_in1k"}
FOLDER = CACHE / "peers"
_SIZE = (256, 192)
_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_STD = np.array([0.229, 0.224, 0.225], np.float32) * 255


class Peer:
    def __init__(self, name: str, clips: Sequence[Clip]) -> None:
        if not (path := FOLDER / f"{name}.onnx").exists():
            sys.exit(f"No {path}. Run: uv run --extra torch python -m benchmarks.places.peers")
        self.name, self._backend = name, open_backend("onnx", path.read_bytes())
        self._states = [*(clip.place for clip in clips), ELSEWHERE]
        views = [
            [self._pooled(frame.image) for frame in clip.recording.frames(10)] for clip in clips
        ]
        rows: Floats = np.concatenate(views)
        self._centre = rows.mean(0)
        centred = [unit_length(np.array(group) - self._centre) for group in views]
        self._weight, self._bias = fit_logistic(centred, 30 * len(rows), rounds=500)  # C = 30

    def chances(self, image: Image) -> Floats:
        odds = np.exp(self._weight @ unit_length(self._pooled(image) - self._centre) + self._bias)
        return odds / odds.sum()

    def answers(self, recording: Recording) -> list[Segment]:
        seen = [(frame.t, self.chances(frame.image)) for frame in recording.frames(10)]
        chances = np.array([row for _, row in seen])
        fps = min(recording.fps, 10)
        states = _smoothest(chances, fps) if self.name == "thesis" else _agreed(chances)
        changes = [(t, self._states[state]) for (t, _), state in zip(seen, states, strict=True)]
        return segments_of(changes, recording.duration_s)

    def _pooled(self, image: Image) -> Floats:
        pixels = cv2.cvtColor(cv2.resize(image, _SIZE), cv2.COLOR_BGR2RGB)
        batch = ((pixels - _MEAN) / _STD).transpose(2, 0, 1)[None]
        return unit_length(self._backend.run({"x": batch})["s32"].mean((0, 2, 3)))


def fit_logistic(
    groups: Sequence[Floats], confidence: float, rounds: int = 100
) -> tuple[Floats, Floats]:
    """Return a weight row and a bias for each group of rows, all groups counting equally."""
    sizes = np.array([len(group) for group in groups])
    labels = np.repeat(np.arange(len(groups)), sizes)
    # The penalty is set through the rows' weights: scikit-learn 1.10 renamed its own parameter.
    weights = confidence / len(groups) / sizes[labels]
    model = LogisticRegression(max_iter=rounds)
    model.fit(np.concatenate(groups), labels, sample_weight=weights)
    if len(groups) == 2:  # it gives one row, for the second class against the first
        halves = np.array([-0.5, 0.5], model.coef_.dtype)
        return np.outer(halves, model.coef_[0]), halves * model.intercept_
    return model.coef_, model.intercept_


def _agreed(chances: Floats) -> Iterator[int]:
    votes = np.where(chances.max(1) >= 0.8, chances.argmax(1), chances.shape[1]).tolist()
    answer = votes[0]
    for index, vote in enumerate(votes):
        if set(votes[max(index - 2, 0) : index + 1]) == {vote}:
            answer = vote
        yield answer


def _smoothest(chances: Floats, fps: float) -> list[int]:
    """Furnari, 2.10 to 2.19, with the thesis's window and penalty scaled from 30 fps."""
    window, states = max(round(fps), 3), chances.shape[1] + 1
    moves = -36 * fps / 30 * (1 - np.eye(states))
    votes, totals, origins = chances.argmax(1), np.zeros(states), []
    for index, row in enumerate(chances):
        recent = votes[max(index - window + 1, 0) : index + 1]
        steady = np.bincount(recent).max() / len(recent)
        options = totals + moves
        origins.append(options.argmax(1))
        totals = options.max(1) + np.log(np.append(steady * row, 1 - steady) + 1e-6)
    path = [int(totals.argmax())]
    for origin in origins[:0:-1]:
        path.append(int(origin[path[-1]]))
    return path[::-1]


def write_networks() -> None:
    import timm
    import torch

    FOLDER.mkdir(parents=True, exist_ok=True)
    for name, network in NETWORKS.items():
        model = timm.create_model(network, pretrained=True, features_only=True, out_indices=[4])
        example = (torch.zeros(1, 3, *_SIZE[::-1]),)
        ports = {"input_names": ["x"], "output_names": ["s32"]}
        torch.onnx.export(model.eval(), example, FOLDER / f"{name}.onnx", dynamo=False, **ports)


if __name__ == "__main__":
    write_networks()
