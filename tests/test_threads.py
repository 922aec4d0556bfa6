import numpy  # noqa: F401 (which loads a BLAS)
from threadpoolctl import threadpool_limits

from hereabouts.models.threads import _libraries, one_blas_thread


def counts():
    return [library.get_num_threads() for library in _libraries()]


def test_blas_stays_on_one_thread_until_the_last_user_leaves_in_whatever_order():
    with threadpool_limits(2):
        before, loop, learner = counts(), one_blas_thread(), one_blas_thread()
        loop.__enter__()
        learner.__enter__()
        loop.__exit__(None, None, None)
        assert set(counts()) <= {1}
        learner.__exit__(None, None, None)
        assert counts() == before
