"""Write the prior that ships, and into the cache one for each home that leaves it out."""

from benchmarks.places.homes import left_out_path
from benchmarks.places.sets import one_thread
from benchmarks.prior import SHIPPED
from benchmarks.prior.fit import Fitter
from hereabouts.models.places.prior import PRIOR


def main() -> None:
    one_thread()
    fitter = Fitter.of_real_data()
    (SHIPPED / PRIOR).write_bytes(fitter.prior().pack())
    for home in fitter.trials:
        left_out_path(home).parent.mkdir(parents=True, exist_ok=True)
        left_out_path(home).write_bytes(fitter.prior({home}).pack())


if __name__ == "__main__":
    main()
