"""People in artwork: average precision, and the two findings of Westlake's chapter 5.

python -m benchmarks.landmarks.artwork    (needs the torch extra)
"""

import numpy as np

from benchmarks.data import DATA
from hereabouts.export.artwork.network import GRID, Proposer
from hereabouts.export.artwork.pictures import average_precision, read_pictures
from hereabouts.export.artwork.train import propose, score, train_head

# The pooling grid, and the least overlap with a person that a negative must have.
HEADS = {
    "default": (GRID, 0.0),
    "negatives only beside people": (GRID, 0.1),
    "one pooling cell": (1, 0.0),
}


def main() -> None:
    training, test = (read_pictures(DATA / "people-art" / part) for part in ("trainval", "test"))
    proposer = Proposer()
    taught, tested = propose(proposer, training), propose(proposer, test)
    untuned = list(zip(tested.logits.numpy(), tested.boxes.numpy(), strict=True))
    print(f"untuned DETR: {average_precision(test, untuned):.3f}")
    for name, (grid, overlap) in HEADS.items():
        heads = (train_head(taught, training, grid, overlap, seed) for seed in range(3))
        scores = np.array([score(head, tested, test) for head in heads])
        print(f"{name}: {scores.mean():.3f}, by seed {scores.round(3)}", flush=True)


if __name__ == "__main__":
    main()
