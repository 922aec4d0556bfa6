"""DETR's boxes, scored and adjusted from features pooled on a grid, as in Fast R-CNN.

DETR proposes a box on nine in ten people in artwork but ranks them badly. Its own features, tuned
to photographs, mend little of that, so the head also pools DINOv2's. Boxes are left, top, right
and bottom, as shares of the picture.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import Dinov2Model

from hereabouts.export.detector.detr import DETR, DINO, load_detr, load_pretrained
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.objects.general import PERSON

INPUT_PX, _DINO_PX, _DINO_PATCH_PX = 480, 308, 14
GRID, CHANNELS = 4, 64
_CONTEXT = 1.2  # the pooled area, in box sides
_HIDDEN = 128
BOLDNESS = 0.85  # moves the head's 0.5 to 0.7, the score from which a DETR's boxes count
_VOTE_OVERLAP, _DUPLICATE_OVERLAP = 0.6, 0.4


class Proposals(NamedTuple):
    """What the head needs of each proposal; leading axes are free."""

    boxes: Tensor  # (..., 4)
    logits: Tensor  # (...), DETR's belief in a person
    states: Tensor  # (..., 256), DETR's decoder output
    pooled: Tensor  # (..., 2 * CHANNELS, GRID, GRID)


class Proposer(nn.Module):
    """The frozen networks, and a projection that thins their feature maps."""

    def __init__(self, detr: str = DETR, dino: str = DINO) -> None:
        super().__init__()
        self.detr, self.dino = load_detr(detr), load_pretrained(Dinov2Model, dino)
        self._person = self.detr.config.label2id.get(PERSON)
        if self._person is None:
            raise HereaboutsError(f"{detr}: has no class {PERSON!r}. Give a DETR that has.")
        self._stages: list[Tensor] = []
        self.detr.model.backbone.register_forward_hook(self._keep_stages)
        self.thinners = nn.ModuleList()
        self.requires_grad_(False).eval()

    def _keep_stages(self, _module: nn.Module, _inputs: object, outputs: list) -> None:
        self._stages = [stage for stage, _mask in outputs]

    def look(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor, list[Tensor]]:
        """Return boxes, logits, states and (height, width, channels) maps of one picture."""
        found = self.detr(pixel_values=pixels)
        centres, sides = found.pred_boxes[0].split(2, dim=1)
        boxes = torch.cat([centres - sides / 2, centres + sides / 2], dim=1).clamp(0, 1)
        logits = found.logits[0].softmax(dim=1)[:, self._person].logit(1e-5)
        small = functional.interpolate(pixels, size=_DINO_PX, mode="bilinear")
        cells = _DINO_PX // _DINO_PATCH_PX
        tokens = self.dino(pixel_values=small).last_hidden_state[0, 1:].reshape(cells, cells, -1)
        maps = [tokens, self._stages[-2][0].permute(1, 2, 0).sqrt()]
        return boxes, logits, found.last_hidden_state[0], maps

    def fit_thinners(self, samples: list[Tensor]) -> None:
        """Set each map's projection to its half-whitened principal axes, from (N, C) cells."""
        for cells in samples:
            variances, axes = torch.linalg.eigh(torch.cov(cells.T))
            axes = axes[:, -CHANNELS:] / variances[-CHANNELS:].clamp(min=1e-6) ** 0.25
            axes /= ((cells - cells.mean(dim=0)) @ axes).std().clamp(min=1e-6)
            thinner = nn.Linear(*axes.shape).requires_grad_(False)
            thinner.weight.copy_(axes.T)
            thinner.bias.copy_(-cells.mean(dim=0) @ axes)
            self.thinners.append(thinner)

    def pool(self, boxes: Tensor, logits: Tensor, states: Tensor, maps: list[Tensor]) -> Proposals:
        ticks = (torch.arange(2 * GRID) + 0.5) / GRID - 1
        square = torch.stack([ticks.repeat(2 * GRID), ticks.repeat_interleave(2 * GRID)], dim=1)
        low, high = boxes[:, None, :2], boxes[:, None, 2:]
        spots = (low + high - 1 + (high - low) * _CONTEXT * square)[None]
        sampled = [
            functional.grid_sample(thin(cells).permute(2, 0, 1)[None], spots, align_corners=False)
            for thin, cells in zip(self.thinners, maps, strict=True)
        ]
        fine = torch.cat(sampled, dim=1)[0].transpose(0, 1)
        fine = fine.reshape(-1, 2 * CHANNELS, 2 * GRID, 2 * GRID)
        return Proposals(boxes, logits, states, functional.avg_pool2d(fine, 2))

    def forward(self, pixels: Tensor) -> Proposals:
        return self.pool(*self.look(pixels))


class BoxHead(nn.Module):
    """Gives each proposal a logit, and shifts of its edges in box sides."""

    def __init__(self, state_size: int, grid: int = GRID) -> None:
        super().__init__()
        self.from_grid = nn.Sequential(
            nn.AvgPool2d(GRID // grid),
            nn.Flatten(),
            nn.Dropout(0.6),
            nn.Linear(2 * CHANNELS * grid**2, _HIDDEN),
        )
        self.from_detr = nn.Linear(state_size + 3, _HIDDEN)
        self.out = nn.Sequential(nn.ReLU(), nn.Linear(_HIDDEN, 5))
        self.trust = nn.Parameter(torch.tensor(0.3))

    def forward(self, found: Proposals) -> tuple[Tensor, Tensor]:
        facts = [found.states, edge_units(found.boxes)[:, :2].log(), found.logits[:, None] / 3]
        out = self.out(self.from_grid(found.pooled.float()) + self.from_detr(torch.cat(facts, 1)))
        return out[:, 0] + self.trust * found.logits, out[:, 1:] * 0.2

    def detect(self, found: Proposals) -> tuple[Tensor, Tensor]:
        """Return logits and boxes of one picture's proposals, duplicates pushed far down."""
        logits, shifts = self(found)
        # A few hundred people teach shifts that overshoot; half of each does best.
        boxes = found.boxes + shifts / 2 * edge_units(found.boxes)
        votes = (_overlaps(boxes) > _VOTE_OVERLAP) * logits.sigmoid() ** 2
        votes = votes + 1e-12 * torch.eye(len(boxes))
        boxes = votes @ boxes / votes.sum(dim=1, keepdim=True)
        beaten_by = ((_overlaps(boxes) > _DUPLICATE_OVERLAP) & (logits > logits[:, None])).float()
        kept = torch.ones_like(logits)
        for _ in range(5):  # converges on greedy suppression, without a loop in the graph
            kept = ((beaten_by * kept).sum(dim=1) == 0).float()
        return logits - 30 * (1 - kept), boxes


class PeopleNetwork(nn.Module):
    """The whole detector, with DETR's input and outputs and the one class "person"."""

    def __init__(self, proposer: Proposer, head: BoxHead) -> None:
        super().__init__()
        self.proposer, self.head = proposer, head

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        logits, boxes = self.head.detect(self.proposer(pixels))
        low, high = boxes.split(2, dim=1)
        person_or_nothing = torch.stack([logits + BOLDNESS, -logits - BOLDNESS], dim=1) / 2
        return person_or_nothing[None], torch.cat([(low + high) / 2, high - low], dim=1)[None]


def edge_units(boxes: Tensor) -> Tensor:
    """Return width, height, width, height: the unit in which each edge shifts."""
    sides = (boxes[..., 2:] - boxes[..., :2]).clamp(min=0.01)
    return torch.cat([sides, sides], dim=-1)


def _overlaps(boxes: Tensor) -> Tensor:
    """Intersection over union, in operations that go into the exported graph."""
    low, high = boxes.split(2, dim=1)
    sides = (torch.minimum(high[:, None], high) - torch.maximum(low[:, None], low)).clamp(min=0)
    shared, areas = sides.prod(dim=2), (high - low).prod(dim=1)
    return shared / (areas[:, None] + areas - shared).clamp(min=1e-9)
