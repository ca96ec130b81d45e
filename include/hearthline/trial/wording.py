"""Put a trial's differences into lines of text, for a terminal or a task's log."""

import json
from datetime import date

from hearthline.findings import Outcome, Share
from hearthline.quality.differences import Differences

_SCORES = {
    "auc": "income AUC",
    "calibration_error": "income calibration error",
    "coverage": "income coverage",
    "held_out_f1": "household F1 on known homes",
    "expected_f1": "household F1, expected",
}
OTHER_CAUSES = (
    "An earlier month, the opt-outs or erasures, or hearthline's version has changed since the "
    "month was published. That can cause differences too: a trial with no settings shows which."
)


def describe(
    month: date, found: Differences, outcomes: list[Outcome], same_inputs: bool
) -> list[str]:
    """`same_inputs` says that the trial read just what the published build read."""
    text = [f"The trial of {month:%Y-%m}, against its published revision {found.revision}:"]
    text += [
        f"  {key} = {json.dumps(new)} (published: {json.dumps(old)})"
        for key, (old, new) in found.settings.items()
    ] or ["  no setting is changed"]
    text += ["", *_counts(found), "", *_scores(found), ""]
    if not same_inputs:
        text.append(OTHER_CAUSES)
    if blocking := [outcome for outcome in outcomes if outcome.blocks]:
        text.append("These checks would block it from being published, unless they are accepted:")
        text += [f"  {o.name}: {o.observed}; expected {o.expected}." for o in blocking]
    else:
        text.append("No check would block it from being published.")
    return text


def _counts(found: Differences) -> list[str]:
    def of_lines(count: int) -> str:
        return f"{Share(part=count, whole=found.lines)} lines"

    flipped = of_lines(found.low_to_high + found.high_to_low)
    directions = f"{found.low_to_high:,} to high, {found.high_to_low:,} to low"
    rows = {
        "homes split": f"{found.homes_split:,} of the {found.homes_before:,} published",
        "homes merged": f"{found.homes_merged:,} of the {found.homes_after:,} in the trial",
        "IDs changed": of_lines(found.ids_changed),
        "categories flipped": f"{flipped}: {directions}",
        "categories gained": of_lines(found.categories_gained),
        "categories lost": of_lines(found.categories_lost),
        "bands changed": of_lines(found.bands_changed),
        "likely_high flipped": of_lines(found.likely_high_flipped),
        "homes' categories flipped": f"{found.homes_flipped:,} homes that kept their ID",
    }
    return [f"{label:<29}{value}" for label, value in rows.items()]


def _scores(found: Differences) -> list[str]:
    rows = [("score", "published", "trial")]
    for name, label in _SCORES.items():
        old, new = getattr(found.before, name), getattr(found.after, name)
        if (old, new) != (None, None):
            rows.append((label, _rounded(old), _rounded(new)))
    if len(rows) == 1:
        return ["There are no scores, since the month has neither bank clients nor known homes."]
    return [f"{label:<29}{old:>9}{new:>8}" for label, old, new in rows]


def _rounded(score: float | None) -> str:
    return "none" if score is None else f"{score:.3f}"
