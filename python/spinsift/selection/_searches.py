"""The searches, as small objects of parameters that a grid search can tune."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator

from spinsift._checks import check_choice, check_integer, check_number, check_positive

if TYPE_CHECKING:
    from spinsift.selection._plan import Plan

_MOST_ROUNDS = 1_000_000


class Search(BaseEstimator):
    """The parameters of a search. They are checked when a selector is fitted."""

    name: ClassVar[str]

    def settings(self, plan: Plan) -> dict[str, Any]:
        """The checked parameters, in the form that ``spinsift._core`` takes."""
        raise NotImplementedError


class _Sequential(Search):
    def __init__(self, patience: int | None = 5) -> None:
        self.patience = patience

    def settings(self, plan: Plan) -> dict[str, Any]:
        return {"patience": _optional_count("patience", self.patience)}


class Forward(_Sequential):
    """Forward selection: start with no features and always add the best.

    Parameters
    ----------
    patience : int or None, default=5
        Stop after this many additions in a row that bring no better subset. None goes through all
        sizes. A size or a score that was asked for is pursued whatever the patience.
    """

    name = "forward"


class Backward(_Sequential):
    """Backward elimination: start with all features and always remove the least useful.

    Parameters
    ----------
    patience : int or None, default=5
        Stop after this many removals in a row that bring no better subset; a smaller subset with
        the same score is better. None goes through all sizes.
    """

    name = "backward"


class Swap(_Sequential):
    """Exchange one feature for another until no single exchange raises the score.

    It starts from ``initial_features``, or else from what forward selection chooses.

    Parameters
    ----------
    patience : int or None, default=5
        The patience of that forward selection.
    """

    name = "swap"


class _Floating(Search):
    def __init__(self, rule: str = "pudil", *, patience: int | None = None) -> None:
        self.rule = rule
        self.patience = patience

    def settings(self, plan: Plan) -> dict[str, Any]:
        return {
            "rule": check_choice("rule", self.rule, ["pudil", "mlxtend"]),
            "patience": _optional_count("patience", self.patience),
        }


class SFFS(_Floating):
    """Sequential forward floating selection: after each addition, remove while that pays.

    Parameters
    ----------
    rule : {"pudil", "mlxtend"}, default="pudil"
        ``"pudil"`` removes a feature if that beats the best subset known at the smaller size.
        ``"mlxtend"`` follows mlxtend's path: it must also beat the current subset, and the
        feature just added stays.
    patience : int, optional
        Stop after this many additions in a row that bring no better subset. By default the search
        goes through all sizes.
    """

    name = "sffs"


class SFBS(_Floating):
    """Sequential backward floating selection: after each removal, add while that pays.

    Parameters
    ----------
    rule : {"pudil", "mlxtend"}, default="pudil"
        As in :class:`SFFS`.
    patience : int, optional
        Stop after this many removals in a row that bring no better subset. By default the search
        goes through all sizes.
    """

    name = "sfbs"


class PlusMinus(Search):
    """Plus-l-take-away-r: rounds of ``plus`` additions and ``minus`` removals.

    Parameters
    ----------
    plus, minus : int, default=2 and 1
        They must differ. The search grows from no features if ``plus`` is larger, and otherwise
        shrinks from all.
    patience : int or None, default=5
        Stop after this many rounds in a row that bring no better subset.
    """

    name = "plus-minus"

    def __init__(self, plus: int = 2, minus: int = 1, *, patience: int | None = 5) -> None:
        self.plus = plus
        self.minus = minus
        self.patience = patience

    def settings(self, plan: Plan) -> dict[str, Any]:
        return {
            "plus": check_integer("plus", self.plus, 0, _MOST_ROUNDS),
            "minus": check_integer("minus", self.minus, 0, _MOST_ROUNDS),
            "patience": _optional_count("patience", self.patience),
        }


class BestFirst(Search):
    """Best-first search: always score the neighbours of the best subset not yet expanded.

    Parameters
    ----------
    patience : int, default=20
        Stop after this many expansions in a row that bring no better subset.
    """

    name = "best-first"

    def __init__(self, patience: int = 20) -> None:
        self.patience = patience

    def settings(self, plan: Plan) -> dict[str, Any]:
        return {"patience": check_integer("patience", self.patience, 1)}


class Genetic(Search):
    """A genetic algorithm with tournaments, uniform crossover and one survivor.

    Parameters
    ----------
    population : int, default=60
        Subsets in a generation.
    generations : int, default=200
        The most generations.
    mutations : float, default=1.0
        The mean number of features added to or removed from a child at random.
    patience : int or None, default=30
        Stop after this many generations in a row that bring no better subset.
    """

    name = "genetic"

    def __init__(
        self,
        population: int = 60,
        generations: int = 200,
        *,
        mutations: float = 1.0,
        patience: int | None = 30,
    ) -> None:
        self.population = population
        self.generations = generations
        self.mutations = mutations
        self.patience = patience

    def settings(self, plan: Plan) -> dict[str, Any]:
        return {
            "population": check_integer("population", self.population, 2, 100_000),
            "generations": check_integer("generations", self.generations, 1),
            "mutations": check_number("mutations", self.mutations, 0),
            "patience": _optional_count("patience", self.patience),
        }


class Tabu(Search):
    """Tabu search: add or remove the best feature, even for a loss, then leave it for a while.

    Parameters
    ----------
    patience : int, default=300
        Stop after this many steps in a row that bring no better subset.
    tenure : int, optional
        A feature that moved is left for 2 to this many steps. The default is 2 plus a quarter of
        the features.
    """

    name = "tabu"

    def __init__(self, patience: int = 300, *, tenure: int | None = None) -> None:
        self.patience = patience
        self.tenure = tenure

    def settings(self, plan: Plan) -> dict[str, Any]:
        return {
            "patience": check_integer("patience", self.patience, 1),
            "tenure": _optional_count("tenure", self.tenure, _MOST_ROUNDS),
        }


class TFS(Search):
    """Thermodynamic feature selection: simulated annealing with greedy moves.

    The defaults are those of González and Belanche (ICONIP 2007).

    Parameters
    ----------
    epsilon : float, default=0.01
        A move that loses less than this fraction of the score is always accepted.
    initial_temperature, final_temperature : float, default=0.1 and 0.0001
        Any other loss Δ is accepted with probability exp(-Δ / temperature). For a score that is
        not on a scale of 0 to 1, temperatures are fractions of the first score met.
    cooling : float, default=0.9
        Multiplies the temperature when a round of additions and removals brings no better subset.
    window : int, default=2
        How many features are drawn for each removal. It grows by one at each cooling.

    Examples
    --------
    >>> from spinsift.selection import WrapperSelector
    >>> WrapperSelector("lda", search=TFS()).set_params(search__epsilon=0.02).search
    TFS(epsilon=0.02)
    """

    name = "tfs"

    def __init__(
        self,
        epsilon: float = 0.01,
        *,
        initial_temperature: float = 0.1,
        final_temperature: float = 1e-4,
        cooling: float = 0.9,
        window: int = 2,
    ) -> None:
        self.epsilon = epsilon
        self.initial_temperature = initial_temperature
        self.final_temperature = final_temperature
        self.cooling = cooling
        self.window = window

    def settings(self, plan: Plan) -> dict[str, Any]:
        hottest = check_positive("initial_temperature", self.initial_temperature)
        coldest = check_positive("final_temperature", self.final_temperature, hottest)
        return {
            "epsilon": check_number("epsilon", self.epsilon, 0),
            "initial_temperature": hottest,
            "final_temperature": coldest,
            "cooling": check_positive("cooling", self.cooling, 1),
            "window": check_integer("window", self.window, 1),
            "relative": not plan.scale.is_unit,
        }


class Bagged(Search):
    """Forward selection on many subsamples, keeping the features that they agree on.

    On each subsample ("bag") forward selection keeps the size that minimises
    rows × loss + ``bag_penalty`` × size. Features are ranked by how often they were kept, and the
    answer is the head of the ranking that minimises rows × loss + ``penalty`` × size on all rows.

    Parameters
    ----------
    n_bags : int, default=50
        More bags give a steadier ranking.
    row_fraction, feature_fraction : float, default=0.632 and 0.7
        The share of each class's rows, and of the features, in a bag.
    penalty, bag_penalty : float, default=0.1 and 0.25
        The price of a feature, in units of half the Brier loss of one row. Raise ``penalty`` for
        a smaller subset. Past 500 rows it grows with their square root, and past 500 features
        with their logarithm.
    patience : int, default=5
        The sizes for which a bag's search goes on past its best.
    max_bag_rows : int, optional
        About the most rows in a bag. By default 2,000 to 20,000, the fewer the wider the table,
        and for nearest neighbours 300 to 1,000.
    shortlist : int or None, default=500
        If there are more than twice this many features, the bags draw only from this many: those
        that rank best alone, or beside the one or two strongest. None offers them all.
    """

    name = "bagged"
    shortlist: int | None = None  # a search that 0.1.0 pickled has none

    def __init__(
        self,
        n_bags: int = 50,
        *,
        row_fraction: float = 0.632,
        feature_fraction: float = 0.7,
        penalty: float = 0.1,
        bag_penalty: float = 0.25,
        patience: int = 5,
        max_bag_rows: int | None = None,
        shortlist: int | None = 500,
    ) -> None:
        self.n_bags = n_bags
        self.row_fraction = row_fraction
        self.feature_fraction = feature_fraction
        self.penalty = penalty
        self.bag_penalty = bag_penalty
        self.patience = patience
        self.max_bag_rows = max_bag_rows
        self.shortlist = shortlist

    def settings(self, plan: Plan) -> dict[str, Any]:
        if plan.strata is None:
            raise ValueError("search='bagged' needs a criterion that can be scored on some rows")
        bag_rows, ranking_rows = _affordable_rows(plan)
        bag_rows = _optional_count("max_bag_rows", self.max_bag_rows) or bag_rows
        return {
            "n_bags": check_integer("n_bags", self.n_bags, 1, _MOST_ROUNDS),
            "row_fraction": check_positive("row_fraction", self.row_fraction, 1),
            "feature_fraction": check_positive("feature_fraction", self.feature_fraction, 1),
            "penalty": check_number("penalty", self.penalty, 0),
            "bag_penalty": check_number("bag_penalty", self.bag_penalty, 0),
            "patience": check_integer("patience", self.patience, 1),
            "max_bag_rows": bag_rows,
            "max_rows": max(ranking_rows, bag_rows),
            "shortlist": _optional_count("shortlist", self.shortlist) or plan.n_features,
            "strata": np.ascontiguousarray(plan.strata, np.uint32),
            "balanced": plan.scale.is_balanced,
            "loss_scale": plan.scale.loss_scale,
            "perfect_score": plan.scale.perfect_score,
        }


SEARCHES: dict[str, type[Search]] = {
    search.name: search
    for search in (
        *(Bagged, TFS, SFFS, SFBS, Forward, Backward),
        *(PlusMinus, BestFirst, Genetic, Tabu, Swap),
    )
}


def resolve_search(search: str | Search) -> Search:
    """Return the search that a name stands for, or the object itself."""
    if isinstance(search, Search):
        return search
    return SEARCHES[check_choice("search", search, SEARCHES)]()


def _optional_count(name: str, value: int | None, high: int = 2**63 - 1) -> int | None:
    return None if value is None else check_integer(name, value, 1, high)


def _affordable_rows(plan: Plan) -> tuple[int, int]:
    """The most rows in a bag and for the ranking, so that any shape takes seconds."""
    if plan.compares_rows:
        return int(min(max(math.sqrt(4e8 / plan.n_features), 300), 1000)), 5000
    return int(min(max(1e6 / plan.n_features, 2000), 20_000)), 200_000
