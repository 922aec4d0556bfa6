import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from hereabouts.models.arrays import unit_length
from hereabouts.models.places.embedding import Descriptors, from_bytes
from hereabouts.models.places.evidence import CUES, Matches, cues
from hereabouts.models.places.head import fit_head, head_scores
from hereabouts.models.places.layout import Layout
from hereabouts.models.places.memory import MOST_LESSONS, Memory, pack_memories, unpack_memories
from hereabouts.models.places.prior import shipped_prior
from hereabouts.models.places.scorer import Scorer

PRIOR = shipped_prior()
LENGTHS = PRIOR.background.shape[1], PRIOR.embedding.summary_projection.shape[1]
LAYOUT = Layout(np.full(9, 1 / 9, np.float32), np.linspace(-0.4, 0.4, 9, dtype=np.float32))


def views(spot, count, seed=0):
    """Noisy sightings of the same nine things."""
    things, noise = np.random.default_rng(spot), np.random.default_rng([spot, seed])
    shapes = (9, LENGTHS[0]), (LENGTHS[1],)
    rows = (noise.normal(things.normal(size=shape), 0.5, (count, *shape)) for shape in shapes)
    return [unit_length(each).astype(np.float32) for each in rows]


def memory(*spots):
    lessons = (Descriptors(*views(spot, 8)) for spot in spots)
    return Memory.joined(
        PRIOR, [Memory.of_lesson(PRIOR, x, LAYOUT.elevations_rad) for x in lessons]
    )


def seen(spot):
    return Descriptors(*(each[0] for each in views(spot, 1, seed=1)))


def test_the_head_is_logistic_regression_against_random_views():
    own = np.vstack([views(1, 60)[1], views(2, 6)[1]])
    strangers = unit_length(np.random.default_rng(5).normal(size=(20_000, LENGTHS[1])))
    labels = np.arange(len(own) + len(strangers)) < len(own)
    weights = np.where(labels, 50 / len(own), 50 / len(strangers))
    wanted = LogisticRegression().fit(np.vstack([own, strangers]), labels, weights).coef_[0]
    head = fit_head(own)
    assert head.dtype == np.int8 and from_bytes(head) @ unit_length(wanted) > 0.99
    assert head_scores(head[None], own)[:, 0] == pytest.approx(own @ from_bytes(head), abs=0.01)


def test_fifty_unequally_taught_places_are_told_apart_and_from_a_strange_one():
    memories = [memory(0, *range(100, 120)), *map(memory, range(1, 50))]
    scorer = Scorer(PRIOR, memories, 50, LAYOUT)
    spots = [*range(50), 119, 999]
    assert [scorer.odds(scorer.score(seen(spot))).argmax() for spot in spots] == [*range(50), 0, 50]


def test_past_the_bound_the_likest_lessons_merge_and_no_spot_is_lost():
    spots = [*range(MOST_LESSONS), 3, 7, 7]
    scorer = Scorer(PRIOR, [taught := memory(*spots)], 1, LAYOUT)
    assert len(taught) == MOST_LESSONS
    assert min(scorer.score(seen(spot)).matches.likeness[0] for spot in spots) > 0.7


def test_the_order_of_matches_is_the_correlation_of_their_heights_then_and_now():
    scorer = Scorer(PRIOR, [memory(0), memory(1), memory(2)], 3, LAYOUT)
    upright = seen(0)
    for order in (np.arange(9), np.arange(9)[::-1], np.random.default_rng(0).permutation(9)):
        matches = scorer.score(Descriptors(upright.cells[order], upright.summary)).matches
        assert matches.order[0] == pytest.approx(np.corrcoef(order, range(9))[0, 1], abs=0.01)


@settings(max_examples=10)
@given(st.lists(st.lists(st.integers(0, 9), min_size=1, max_size=3), min_size=1, max_size=4))
def test_a_places_own_matches_owe_nothing_to_other_places_nor_to_storing(lessons):
    memories = [memory(*spots) for spots in lessons]
    stored = unpack_memories(pack_memories(memories))
    together = Scorer(PRIOR, stored, len(stored), LAYOUT).score(seen(0))
    for row, place in enumerate(together.candidates):
        alone = Scorer(PRIOR, [memories[place]], 1, LAYOUT).score(seen(0)).matches
        for name, values in vars(alone).items():
            assert vars(together.matches)[name][row] == pytest.approx(values[0], abs=1e-5)


@given(st.lists(st.integers(0, 50), min_size=2, max_size=8, unique=True))
def test_a_places_rivals_are_the_three_others_that_match_best(gains):
    gains = np.array(gains) / 100
    table = cues(Matches(*[gains] * 5, gains + 1, 0 * gains))
    for place, row in enumerate(table):
        rivals = np.sort(np.delete(gains, place))[-3:]
        assert row[CUES.index("rivals' head")] == pytest.approx(rivals.mean(), abs=1e-6)
        assert row[CUES.index("best rival's match")] == pytest.approx(np.log(rivals[-1] + 0.01))
