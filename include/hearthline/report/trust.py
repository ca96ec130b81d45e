"""Say in plain words whether to trust a month's homes, incomes and data, and why."""

from dataclasses import dataclass
from typing import Literal

from hearthline.disclosure import LEAST_LINES
from hearthline.households.expected import LOW_F1
from hearthline.report.data import ReportData, overall
from hearthline.report.fairness import clearest_bias, group_name
from hearthline.report.groups import income_share, percent

GOOD_AUC = 0.75  # chosen: halfway between a coin and a perfect ranking

Level = Literal["good", "care", "none"]
LABELS = {"good": "Reliable", "care": "Use with care", "none": "Not estimated"}


@dataclass(frozen=True)
class TrustVerdict:
    level: Level
    label: str
    reasons: list[str]


def verdicts(data: ReportData) -> dict[str, TrustVerdict]:
    return {"Homes": _homes(data), "Income": _income(data), "Data": _checks(data)}


def conclusion(found: dict[str, TrustVerdict]) -> str:
    """The verdicts in one sentence."""
    homes, income, checks = (verdict.level for verdict in found.values())
    text = {
        ("good", "good"): "The homes and incomes are reliable enough for planning and marketing",
        ("good", "care"): "The homes are reliable, but use the incomes with care",
        ("good", "none"): "The homes are reliable, but there are no income estimates",
        ("care", "good"): "The incomes are reliable, but use the homes with care",
        ("care", "care"): "Use both the homes and the incomes with care",
        ("care", "none"): "Use the homes with care, and note that there are no income estimates",
    }[homes, income]
    return f"{text}." if checks == "good" else f"{text}. Read what the checks found first."


def _homes(data: ReportData) -> TrustVerdict:
    survey, f1 = overall(data.household_scores), data.detection_scores.get("expected_f1")
    if survey.get("lines", 0) >= LEAST_LINES:
        f1 = survey["f1"]
        reason = (
            f"Tested on surveyed homes, who lives with whom is {f1:.0%} right, counting both wrong "
            f"and missed housemates. Billing accounts alone get {survey['account_f1']:.0%}."
        )
    elif f1 is not None:
        reason = (
            f"Who lives with whom is about {f1:.0%} right, counting both wrong and missed "
            "housemates. That is the method's own estimate, which a survey could test."
        )
    else:
        reason = "Their accuracy is unknown. A survey of a few hundred homes would measure it."
    level: Level = "good" if (f1 or 0) >= LOW_F1 and not data.household_notes else "care"
    return TrustVerdict(level, LABELS[level], [reason, *data.household_notes])


def _income(data: ReportData) -> TrustVerdict:
    if not data.income_is_estimated:
        no_bank = "There is no bank data for this month or recent ones, so nothing to learn from."
        too_weak = "The bank's data did not support estimates that can be relied on."
        reasons = [too_weak, *data.income_notes] if data.income_notes else [no_bank]
        return TrustVerdict("none", LABELS["none"], reasons)
    if not data.total("estimated_lines"):
        return TrustVerdict("good", LABELS["good"], ["The bank reports every line's income."])
    auc = overall(data.income_scores).get("auc")
    reasons = [
        "There are too few bank clients to test the estimates on."
        if auc is None
        else f"Shown a high-income and a low-income bank client whose incomes it has not seen, the "
        f"model picks the right one {auc * 100:.0f} times in 100, where a coin gets 50."
    ]
    worst = clearest_bias(data.income_scores)
    if worst:
        reasons.append(
            f"It {'overrates' if worst['bias'] > 0 else 'underrates'} {group_name(worst)}: "
            f"{income_share(worst['predicted_high'])} are estimated high, against a true "
            f"{income_share(worst['observed_high'])}."
        )
    if (unknown := data.lines - data.lines_with_income) and (share := percent(unknown, data.lines)):
        reasons.append(f"{share.capitalize()} of lines have too little evidence for an estimate.")
    if data.files and not any(file.feed == "bank" and file.stored for file in data.files):
        reasons.append("No bank data came this month, so the model learned from earlier months'.")
    is_skewed = worst is not None and worst["scope"] == "overall"
    level: Level = "good" if (auc or 0) >= GOOD_AUC and not is_skewed else "care"
    return TrustVerdict(level, LABELS[level], [*reasons, *data.income_notes])


def _checks(data: ReportData) -> TrustVerdict:
    failed = [outcome for outcome in data.outcomes if not outcome.passed]
    if not data.outcomes:
        return TrustVerdict("care", "Not checked", ["No checks were run."])
    if not failed:
        text = f"All {len(data.outcomes)} checks of the delivery and the results passed."
        if not data.income_is_estimated:
            text += " They look for faults, and do not require that income be estimated."
        return TrustVerdict("good", "Checks passed", [text])
    reasons = [f"{len(failed)} of the {len(data.outcomes)} checks did not pass."]
    reasons += [
        f"{outcome.name} failed, and was accepted because: {outcome.accepted_because}"
        if outcome.accepted_because
        else f"{outcome.name}: {outcome.observed.rstrip('.')}."
        for outcome in failed
    ]
    is_serious = any(outcome.severity == "critical" for outcome in failed)
    return TrustVerdict("care", "Checks failed" if is_serious else "Warnings", reasons)
