"""Estimate a month's income categories, and score the model on held-out bank clients."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hearthline.findings import SMALLEST_GROUP
from hearthline.graph.threads import side_by_side
from hearthline.graph.window import Clients, Int32s, Window
from hearthline.income import metrics
from hearthline.income.explain import gather_evidence
from hearthline.income.figures import Point, figure_points
from hearthline.income.labels import Labels, label
from hearthline.income.learned import learn
from hearthline.income.line_places import LinePlaces
from hearthline.income.predictions import Predictions, bayes_predictions
from hearthline.income.published_rows import publish
from hearthline.income.scores import HeldOut, by_segment, by_threshold
from hearthline.settings.income import IncomeSettings

JUDGED_LINES = 50_000  # the most clients to score on: an AUC is then good to about 0.002


@dataclass(frozen=True)
class Estimate:
    lines: pa.Table  # category, band, p_high, p_lower, source, likely_high; in node order
    households: pa.Table  # high_lines, category, band, p_high, source; by household code
    evidence: pa.Table  # what `explain_income` reads; in node order
    cut: float | None
    bands: list[float] | None
    held_out: HeldOut
    thresholds: list[dict[str, float]]  # threshold, accuracy, precision, recall
    figures: list[Point]
    notes: list[str]

    @property
    def scores(self) -> list[dict[str, Any]]:
        """Held-out scores: overall, by age and by region."""
        return by_segment(self.held_out)


def estimate(
    window: Window,
    clients: Clients,
    household: Int32s,
    places: LinePlaces,
    settings: IncomeSettings,
    frugal: bool = False,
) -> Estimate:
    """`household` gives each subscriber's household, as codes from 0 with no gaps.

    The window's own places and antennas are not read. `frugal` saves memory at the cost of time.
    """
    labels = label(window, clients, settings)
    warning = _too_few(labels, len(household), settings)
    with ThreadPoolExecutor(1) as pool:
        counting = pool.submit(bayes_predictions, window, labels, settings)
        learning = settings.method == "learned" and not warning
        model = (
            learn(window, labels, household, places, settings.hide_clients, frugal)
            if learning
            else None
        )
        bayes = counting.result()
        no_estimates = replace(bayes, reached=np.zeros_like(bayes.reached))
        judged = {settings.method: model.as_clients if model else no_estimates} | {"bayes": bayes}
        own = judged[settings.method]

        # Clients that the filters drop are judged too, as the lines we predict are not filtered.
        held = model.held if model else np.flatnonzero(labels.high[: len(household)] >= 0)
        held = held[:: len(held) // JUDGED_LINES + 1]
        drawing = pool.submit(figure_points, window.pairs, labels, judged, settings.method, held)

        warning = warning or _too_weak(labels, own, held, settings)
        predictions = no_estimates if warning else model.predictions if model else bayes
        leans, hidden = model.leans if model else {}, settings.hide_clients
        (lines, households), evidence = side_by_side(
            lambda: publish(labels, predictions, bayes, household, settings),
            lambda: gather_evidence(window, labels, household, places.home_site, leans, hidden),
        )

    # A quantile of a handful of amounts comes too close to revealing them.
    earned = clients.income[clients.income > 0]
    revealing = len(earned) < SMALLEST_GROUP or np.ptp(earned) == 0
    return Estimate(
        lines=lines,
        households=households,
        evidence=evidence,
        cut=settings.cut if revealing else labels.cut,
        bands=settings.bands if revealing else labels.bands.tolist(),
        held_out=HeldOut.of(held, labels, own, places),
        thresholds=by_threshold(labels, own, held),
        figures=drawing.result(),
        notes=[warning] if warning and len(clients.income) else [],
    )


def _too_few(labels: Labels, lines: int, settings: IncomeSettings) -> str | None:
    sizes = np.bincount(labels.high[:lines][labels.usable[:lines]], minlength=2)
    if sizes.sum() < settings.min_labels:
        return (
            f"Too few labels: fewer than {settings.min_labels} subscribers are bank clients who "
            "pass the filters, so no income is inferred. Check income.floor and income.min_calls."
        )
    if sizes.min() < settings.min_labels / 5:
        return (
            "Too few labels on one side of the cut, so no income is inferred. "
            "Check that income.cut is in the bank's unit."
        )
    return None


def _too_weak(
    labels: Labels, predictions: Predictions, held: NDArray, settings: IncomeSettings
) -> str | None:
    lines = held[predictions.reached[held]]
    area = metrics.auc(labels.high[lines] == 1, predictions.score[lines])
    if metrics.beats_chance(area, np.bincount(labels.high[lines]), settings.min_auc):
        return None
    if area is None or len(lines) < SMALLEST_GROUP:
        return "Too few labels are linked to subscribers to test a model, so no income is inferred."
    return (
        f"Too little homophily: a held-out AUC of {area:.2f} on {len(lines):,} lines is too weak "
        "to rely on, so no income is inferred."
    )
