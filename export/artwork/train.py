"""Train the head on labelled pictures. The frozen networks see each picture once."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hereabouts.device.sources.photos import read_photo
from hereabouts.export.artwork.network import (
    GRID,
    INPUT_PX,
    BoxHead,
    PeopleNetwork,
    Proposals,
    Proposer,
    edge_units,
)
from hereabouts.export.artwork.pictures import Picture, average_precision
from hereabouts.export.detector.detr import write_onnx
from hereabouts.export.progress import progress
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.objects.boxes import overlaps
from hereabouts.models.objects.general import PERSON, scaled

_THINNING_PICTURES = 100
_MIN_STEPS = 600
_POSITIVES, _NEGATIVES = 32, 224  # in each step
_POSITIVE_OVERLAP = 0.4


def _pixels(picture: Picture) -> Tensor:
    image = read_photo(picture.path)
    method = cv2.INTER_AREA if image.shape[1] > INPUT_PX else cv2.INTER_LINEAR
    rgb = cv2.resize(image, (INPUT_PX, INPUT_PX), interpolation=method)[..., ::-1]
    return torch.from_numpy(scaled(rgb, "imagenet")).permute(2, 0, 1)[None]


@torch.no_grad()
def propose(proposer: Proposer, pictures: Sequence[Picture]) -> Proposals:
    """Return (pictures, proposals, ...) tensors. The first call fits the proposer's thinners."""
    order = np.random.default_rng(0).permutation(len(pictures))
    looks = (proposer.look(_pixels(pictures[i])) for i in progress(order, "Looking", "picture"))
    first = []
    if not proposer.thinners:
        first = [next(looks) for _ in order[:_THINNING_PICTURES]]
        by_network = zip(*(maps for *_, maps in first), strict=True)
        proposer.fit_thinners([torch.cat([m.flatten(0, 1)[::3] for m in ms]) for ms in by_network])
    stacked: list[Tensor] = []
    for index, look in zip(order, chain(first, looks), strict=True):
        found = proposer.pool(*look)
        found = found._replace(pooled=found.pooled.half())
        stacked = stacked or [part.new_empty(len(pictures), *part.shape) for part in found]
        for whole, part in zip(stacked, found, strict=True):
            whole[index] = part
    return Proposals(*stacked)


def train_head(
    found: Proposals,
    pictures: Sequence[Picture],
    grid: int = GRID,
    min_negative_overlap: float = 0.0,
    seed: int = 0,
) -> BoxHead:
    """Fit a head to the pictures' proposals.

    `grid` 1 pools each box as one cell. `min_negative_overlap` 0.1 is Fast R-CNN's rule, under
    which pictures without people teach nothing. The defaults are the thesis's findings.
    """
    overlap, wanted = torch.zeros_like(found.logits), found.boxes.clone()
    usable = torch.ones_like(overlap, dtype=torch.bool)
    for index, picture in enumerate(pictures):
        if len(picture.boxes):
            table = overlaps(found.boxes[index, :, None].numpy(), picture.boxes)
            overlap[index] = torch.from_numpy(table.max(axis=1))
            wanted[index] = torch.from_numpy(picture.boxes[table.argmax(axis=1)])
            usable[index] = torch.from_numpy(~picture.difficult[table.argmax(axis=1)])
    positives = ((overlap >= _POSITIVE_OVERLAP) & usable).nonzero()
    negatives = ((overlap < _POSITIVE_OVERLAP) & (overlap >= min_negative_overlap)).nonzero()
    if not len(positives) or not len(negatives):
        raise HereaboutsError(
            f"{pictures[0].path.parent}: the detector proposes no box near any labelled person. "
            "Check that the labels belong to these pictures."
        )
    shifts = (wanted - found.boxes) / edge_units(found.boxes)
    # Scores that rise with the overlap rank the best-placed of several boxes first.
    targets = ((overlap - 0.3) / 0.6).clamp(0, 1)

    torch.manual_seed(seed)
    head, steps = BoxHead(found.states.shape[-1], grid), max(_MIN_STEPS, len(pictures))
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=1.0)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, total_steps=steps)
    for _ in range(steps):
        draws = ((positives, _POSITIVES), (negatives, _NEGATIVES))
        rows = tuple(torch.cat([pool[torch.randint(len(pool), (n,))] for pool, n in draws]).T)
        logits, shifted = head(Proposals(*(part[rows] for part in found)))
        loss = functional.binary_cross_entropy_with_logits(logits, targets[rows])
        loss += functional.l1_loss(shifted[:_POSITIVES], shifts[rows][:_POSITIVES])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return head.requires_grad_(False).eval()


def score(head: BoxHead, found: Proposals, pictures: Sequence[Picture]) -> float:
    """Return the head's average precision on pictures with these proposals."""
    results = (head.detect(Proposals(*parts)) for parts in zip(*found, strict=True))
    return average_precision(pictures, [(z.numpy(), boxes.numpy()) for z, boxes in results])


def write_detector(proposer: Proposer, head: BoxHead, output: Path) -> None:
    """Write the ONNX file that `hereabouts export --detector` takes."""
    network, example = PeopleNetwork(proposer, head).eval(), torch.zeros(1, 3, INPUT_PX, INPUT_PX)
    write_onnx(network, example, output, {0: PERSON}, any_size=False)
