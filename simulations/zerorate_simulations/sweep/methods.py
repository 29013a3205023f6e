"""The methods that a sweep can measure, for each kind of study."""

from collections.abc import Callable

from zerorate.studies.schema import Study
from zerorate_simulations.sweep import estimates, laws, local, ours, shipping, split_learning
from zerorate_simulations.sweep.bench import Bench
from zerorate_simulations.sweep.points import Pieces

# Methods in one group share a process, and so what the nodes have learned.
Groups = list[dict[str, Callable[[Bench], Pieces]]]


def methods_for(study: Study) -> Groups:
    if study.task == "estimate":
        return [
            {"zerorate": estimates.zerorate, "pooled": estimates.pooled, "best-node": estimates.best_node},
            {"singular-vectors": estimates.singular_vectors, "types": estimates.types},
        ]
    if study.model is not None:
        return [
            {"zerorate": laws.zerorate, "pooled": laws.pooled, "best-node": laws.best_node},
            {"summed-ratios": laws.summed_ratios, "types": laws.types},
        ]
    groups: Groups = [
        {"zerorate": ours.zerorate, "best-node": local.best_node, "vote": local.vote},
        {"split-learning": split_learning.split_learning},
        {"pooled": shipping.pooled, "pca": shipping.pca},
    ]
    if study.task != "regress":
        groups[0]["summed-ratios"] = local.summed_ratios
    return groups
