"""Do what operators and machines do, to Postgres and to the model at once.

Opening, loading, taking turns, accepting, publishing, waking, withdrawing and retention are real.
The checks and the methods are stand-ins, so that a run takes a fraction of a second.
"""

import random
import uuid
from contextlib import nullcontext, suppress
from dataclasses import dataclass

import pytest
import sqlalchemy as sa

from hearthline.errors import NothingToDo, Refusal
from hearthline.findings import Outcome
from hearthline.lifecycle import verdicts
from hearthline.lifecycle.liveness import attend
from hearthline.lifecycle.outcome import record_failure, unpublished
from hearthline.lifecycle.overview import month_states
from hearthline.lifecycle.retention import apply_retention
from hearthline.lifecycle.task import computing
from hearthline.lifecycle.withdraw import withdraw
from hearthline.months import add_months
from hearthline.quality.suite import Verdict
from hearthline.tasks import publish
from hearthline.tasks.load import load
from hearthline.tasks.open_month import Opened, open_month
from hearthline.tasks.validate import validate
from hearthline.tasks.wake_next_month import next_wake
from hearthline.warehouse import builds, deliveries, figures, left_out, tables
from hearthline.warehouse.connection import connect
from hearthline.warehouse.tables import records, results
from tests.deliveries import JAN, rows
from tests.lifecycle.model import FAULTS, WINDOW, Attempt, Model, result_of

MONTHS = [add_months(JAN, number) for number in range(5)]


def files_read(pg, delivery):
    """A delivery's one subscriber has the name of its files for an account."""
    return pg.scalar(records.subscribers.select(delivery, only=["account"])) or "nothing"


def outcome(name, passed, observed=""):
    seen = Outcome(name=name, severity="critical", passed=passed, observed=observed, expected="")
    return Verdict([seen], [])


def check_delivery(pg, work, build, settings):
    files = files_read(pg, deliveries.get(pg, build.delivery_id).owner)
    return outcome("missing_days", files not in FAULTS, files)


def compute(settings, build):
    with computing(settings, build, "infer_income") as task:
        pg, sources = task.pg, task.sources
        before = figures.notes(pg, sources.previous.id)[0] if sources.previous else ""
        window = [files_read(pg, delivery) for delivery in sources.within(WINDOW)]
        figures.save_notes(pg, build, "income", [result_of(before, window, len(left_out.keys(pg)))])
        small = tables.figures
        for table in (small.household_counts, small.income_cuts, small.detection_scores):
            zeros = {c.name: 0 for c in table.c if isinstance(c.type, sa.Integer)}
            figures.save(pg, table, build, [zeros])
        task.store.create(results.households, sources.build)
        verdicts.enforce(task, "results", outcome("id_churn", True))


def use_stand_ins(monkeypatch):
    for name, stand_in in {
        "lifecycle.task.workspace": lambda *_: nullcontext(),
        "lifecycle.verdicts.data_docs": lambda *_: {},
        "lifecycle.withdraw.ensure_graph": lambda *_: None,
        "tasks.open_month.create_shared_tables": lambda *_: None,
        "tasks.validate.check_delivery": check_delivery,
        "tasks.validate.count_repeats": lambda *_: {},
        "tasks.validate.store_numbers": lambda *_: None,
        "warehouse.deliveries.require_finished": lambda *_: None,
        "warehouse.tables.results.ALL": (results.households,),
    }.items():
        monkeypatch.setattr(f"hearthline.{name}", stand_in)


@dataclass(eq=False)
class Run:
    id: str
    opened: Opened
    attempt: Attempt
    accept: list
    todo: list
    inbox_is_new: bool  # to this run, which a woken one has never seen
    was_cleared: bool = False


class Operator:
    """Does each thing to the warehouse and to the model."""

    def __init__(self, settings, alerts):
        self.settings, self.random, self.alerts = settings, random.Random(0), alerts
        self.model, self.inbox, self.under_way, self.listed = Model(), {}, [], {}
        self.known_opt_outs, self.runs = set(), []
        for month in MONTHS:
            self.deliver(month, "first")

    def act(self):
        pick, served = self.random.choice, self.model.served()
        following = [month for month in MONTHS if month not in self.model.months("published")]
        month = pick([pick(MONTHS), *following[:1], *(a.month for a in served[-2:])])
        accept = pick([[], [], [], ["missing_days"], ["missing_days"], ["gap"]])
        files = pick(["first", "second", "third", *FAULTS])
        failed = [run for run in self.runs if run.attempt.state in ("refused", "crashed")]
        weight, action = zip(
            (2 * bool(failed), lambda: self.go_on(self.clear(pick(failed)))),
            (1, lambda: self.deliver(month, files)),
            (4, lambda: self.go_on(self.start(month, accept))),
            (4, lambda: (self.deliver(month, files), self.go_on(self.start(month, accept)))),
            (1, lambda: self.opt_out(month)),
            (5 * bool(self.model.due()), lambda: self.go_on(self.wake())),
            (3 * len(self.under_way), lambda: self.go_on(pick(self.under_way))),
            (len(self.under_way), lambda: self.kill(pick(self.under_way))),
            (bool(served), lambda: self.withdraw(pick(served), force=pick([True, False]))),
            (1, self.retain),
            strict=True,
        )
        self.random.choices(action, weight)[0]()

    def deliver(self, month, files):
        print("deliver", month, files)
        folder = self.settings.inbox / f"{month:%Y-%m}"
        folder.mkdir(parents=True, exist_ok=True)
        for run in (run for run in self.runs if run.attempt.month == month):
            run.inbox_is_new = True
            # These would be refused because their files changed, which has its own tests.
            while run in self.under_way and (run.was_cleared or run.todo[0] == "validate"):
                self.step(run)
        (folder / "cdr.csv").write_text(f"caller,callee,started_at\naa,bb,{month} 12:00:00\n")
        (folder / "subscribers.csv").write_text(f"line,account\naa,{files}\n")
        self.inbox[month] = files

    def opt_out(self, month):
        """The list counts from the moment when any run opens the month."""
        self.listed.setdefault(month, set()).add(f"gone{len(self.listed.get(month, ()))}-{month}")
        self.deliver(month, self.inbox[month])
        path = self.settings.inbox / f"{month:%Y-%m}" / "opt_out.csv"
        path.write_text("\n".join(["line", *sorted(self.listed[month]), ""]))

    def start(self, month, accept=()):
        print("start", month, accept)
        self._read_opt_outs(month)
        return self._open(self.model.start(month, self.inbox[month], accept), list(accept))

    def wake(self):
        print("wake", self.model.due().month)
        return self._open(self.model.wake(self.model.due()), [])

    def clear(self, run):
        month = run.attempt.month
        print("clear", month, f"build {run.opened.build}")
        if run.inbox_is_new:
            self._read_opt_outs(month)
        attempt = self.model.clear(run.attempt, self.inbox[month] if run.inbox_is_new else None)
        self.runs.remove(run)
        again = self._open(attempt, run.accept, run.id)
        again.was_cleared = True
        return again

    def _read_opt_outs(self, month):
        self.known_opt_outs |= self.listed.get(month, set())
        self.model.opt_outs = len(self.known_opt_outs)

    def _open(self, attempt, accept, name=None):
        name = name or str(uuid.uuid4())
        opened = open_month(self.settings, attempt.month, name, attempt.woken, accept, "why")
        for batch in opened.batches:
            load(self.settings, opened.build, batch)
        run = Run(name, opened, attempt, accept, ["validate", "compute", "publish"], attempt.woken)
        self.runs.append(run)
        self.under_way.append(run)
        return run

    def go_on(self, run, pause=0.15):
        while run in self.under_way and self.random.random() >= pause:
            self.step(run, killed=self.random.random() < pause)

    def finish(self, run):
        self.go_on(run, pause=0)
        self.compare()
        return run

    def run(self, month, files, accept=()):
        self.deliver(month, files)
        return self.finish(self.start(month, accept))

    def step(self, run, killed=False):
        """If `killed`, a publishing run dies as soon as the month's pointer has moved."""
        name, attempt, build = run.todo.pop(0), run.attempt, run.opened.build
        print(name, attempt.month, f"build {build}", "killed" * (killed and name == "publish"))
        publishing = publish._move_pointer if killed else publish.publish
        task = {"validate": validate, "compute": compute, "publish": publishing}[name]
        was, sent = attempt.state, len(self.alerts)
        try:
            with suppress(NothingToDo):
                task(self.settings, build)
        except Refusal as refusal:
            record_failure(self.settings, attempt.month, build, name, refusal, run.id)
        getattr(self.model, name)(attempt)
        if attempt.state == "published" and not killed:
            self.model.retain()
        failures = [alert.month for alert in self.alerts[sent:] if alert.kind == "failed"]
        assert failures == [attempt.month] * ((was, attempt.state) == ("running", "refused"))
        if attempt.state != "running":
            self.under_way.remove(run)
            if not unpublished(self.settings, attempt.month, run.opened.files):  # exit 0
                (served,) = self.model.of(attempt.month, "published")
                assert served.delivery.files == attempt.delivery.files

    def kill(self, run):
        print("kill", run.attempt.month, f"build {run.opened.build}")
        with connect(self.settings) as pg:
            attend(pg, run.id, run.todo[0])
            pg.execute(sa.select(sa.func.pg_advisory_unlock_all()))
        was, sent = run.attempt.state, len(self.alerts)
        self.under_way.remove(run)
        self.model.fail(run.attempt, "crashed")
        month_states(self.settings)
        assert [alert.kind for alert in self.alerts[sent:]] == ["crashed"] * (was == "running")

    def withdraw(self, attempt, force):
        print("withdraw", attempt.month, force)
        is_refused = self.model.is_past_retention(attempt) and not force
        with pytest.raises(Refusal, match="never") if is_refused else nullcontext():
            withdraw(self.settings, attempt.month, force)
        if not is_refused:
            self.model.withdraw(attempt)

    def retain(self):
        print("retain")
        apply_retention(self.settings)
        self.model.retain()

    def settle(self):
        """Let every run end, and every month that is due be woken."""
        for _ in range(10 * len(MONTHS)):
            if not (self.under_way or self.model.due()):
                return
            self.finish(self.under_way[0] if self.under_way else self.wake())
        raise AssertionError("The months wake each other for ever.")

    def published(self):
        with connect(self.settings) as pg:
            served = deliveries.where(pg, deliveries.ARE_PUBLISHED)
            return {delivery.month: files_read(pg, delivery.owner) for delivery in served}

    def compare(self):
        with connect(self.settings) as pg:
            live = builds.where(pg, builds.is_attempt())
        model, query = self.model, "SELECT month, revision, is_stale, notes[1] FROM months"
        assert sorted(rows(self.settings, query)) == [
            (a.month, a.revision, model.is_stale(a), a.result) for a in model.served()
        ]
        expected = [(a.month, a.state) for a in model.attempts if a.state != "superseded"]
        assert sorted((build.month, build.state) for build in live) == sorted(expected)
        wake, due = next_wake(self.settings), model.due()
        assert (wake and wake.month) == (due and due.month)
