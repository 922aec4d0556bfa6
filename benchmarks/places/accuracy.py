"""Accuracy of `run` and `segment` beside the peers. Arguments: folders of other sets."""

from functools import partial

from benchmarks.places.peers import NETWORKS, Peer
from benchmarks.places.sets import FIGURES, cells, enrolled_sets, print_row
from hereabouts.export.clips import find_clips
from hereabouts.export.evaluate.scores import score
from hereabouts.export.evaluate.segment import segment_recording
from hereabouts.export.evaluate.walks import live_answers


def main() -> None:
    print_row(["Set", "Method", *FIGURES], header=True)
    for each in enrolled_sets():
        clips = find_clips(each.folder / "enroll")
        methods = {
            "`run`": partial(live_answers, each.bundle, fps=10),
            "`segment`": partial(segment_recording, each.bundle),
        } | {f"{name} peer": Peer(name, clips).answers for name in NETWORKS}
        for name, method in methods.items():
            print_row([each.folder.name, name, *cells(score(each.walks(method)))])


if __name__ == "__main__":
    main()
