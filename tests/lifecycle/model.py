"""What should become of the months, in plain Python with no database."""

from dataclasses import dataclass, field
from datetime import date
from itertools import count

from hearthline.months import add_months

WINDOW = 2
RETENTION = 3
FAULTS = ("outage", "another outage")  # files like these fail a check, with that finding


@dataclass(eq=False)
class Delivery:
    month: date
    files: str
    opt_outs: int  # how many were known when it was loaded
    dropped: bool = False


@dataclass(eq=False)
class Attempt:
    delivery: Delivery
    request: int
    accepts: bool = False
    woken: bool = False
    state: str = "running"
    read: tuple = ()  # its inputs, once it has taken its turn
    replaces: object = None
    result: str = ""
    revision: int = 0

    @property
    def month(self):
        return self.delivery.month


def result_of(before, window, opt_outs):
    """Stands for a month's tables: it differs if anything that they are computed from does."""
    return f"({before} {'+'.join(window)} -{opt_outs})"


@dataclass
class Model:
    attempts: list = field(default_factory=list)
    accepted: set = field(default_factory=set)  # of months and findings
    gaps: set = field(default_factory=set)
    spent: set = field(default_factory=set)  # the requests whose acceptance has met its check
    opt_outs: int = 0
    requests: count = field(default_factory=count)

    def of(self, month, *states):
        return [a for a in self.attempts if a.month == month and a.state in states]

    def months(self, *states):
        return {a.month for a in self.attempts if a.state in states}

    def served(self):
        return sorted((a for a in self.attempts if a.state == "published"), key=lambda a: a.month)

    def before(self, month):
        return next((a for a in reversed(self.served()) if a.month < month), None)

    def is_outdated(self, attempt):
        return attempt.read[0] is not self.before(attempt.month)

    def is_stale(self, attempt):
        return any(self.is_outdated(a) for a in self.served() if a.month <= attempt.month)

    def must_wait(self, month):
        earlier = any(m < month for m in self.months("published", "running", "waiting"))
        follows = {month, add_months(month, -1)} & self.months("published")
        return earlier and not follows and month not in self.gaps

    def is_past_retention(self, attempt):
        first = add_months(attempt.month, 1 - WINDOW)
        return any(a.delivery.dropped and a.month >= first for a in [*self.served(), attempt])

    def due(self):
        """The attempt whose files the next woken run takes."""
        stale = [a for a in self.served() if self.is_outdated(a) and not self._was_refused(a)]
        ready = [a for a in self.attempts if a.state == "waiting" and not self.must_wait(a.month)]
        return min(stale + ready, key=lambda a: (a.month, -a.request), default=None)

    def start(self, month, files, accept):
        self._open(month)
        delivery = Delivery(month, files, self.opt_outs)
        for a in self.of(month, "published"):
            if (a.delivery.files, a.delivery.opt_outs) == (files, self.opt_outs):
                delivery = a.delivery
        if "gap" in accept:
            self.gaps.add(month)
        self.attempts.append(Attempt(delivery, next(self.requests), "missing_days" in accept))
        return self.attempts[-1]

    def clear(self, attempt, new_files):
        """The failed run goes on. With new files it is as good as a new run."""
        if new_files is None:
            self._open(attempt.month)
            attempt.state = "running"
            return attempt
        accepts = attempt.accepts and not attempt.woken and attempt.request not in self.spent
        anew = self.start(attempt.month, new_files, ["missing_days"] * accepts)
        attempt.state = "superseded"
        return anew

    def wake(self, due):
        self._open(due.month)
        self.attempts.append(Attempt(due.delivery, due.request, due.accepts, woken=True))
        return self.attempts[-1]

    def validate(self, attempt):
        if attempt.state != "running" or self._ends_unchanged(attempt):
            return
        if self.must_wait(attempt.month):
            return self._wait(attempt)
        attempt.read, attempt.replaces = self._inputs(attempt), self._replaced(attempt)
        if self.is_past_retention(attempt):
            return self.fail(attempt, "refused")
        finding = attempt.month, attempt.delivery.files
        if attempt.accepts and attempt.request not in self.spent:
            self.accepted.add(finding)
            self.spent.add(attempt.request)
        if attempt.delivery.files in FAULTS and finding not in self.accepted:
            self.fail(attempt, "refused")

    def compute(self, attempt):
        if not self._goes_on(attempt):
            return
        first, before = add_months(attempt.month, 1 - WINDOW), self.before(attempt.month)
        window = [a for a in self.served() if first <= a.month < attempt.month] + [attempt]
        files = [a.delivery.files for a in window]
        attempt.result = result_of(before.result if before else "", files, self.opt_outs)

    def publish(self, attempt):
        if self._goes_on(attempt):
            attempt.revision = attempt.replaces.revision + 1 if attempt.replaces else 1
            self._supersede(attempt, attempt.request)
            attempt.state = "published"

    def fail(self, attempt, state):
        if attempt.state == "running":
            attempt.state = state
            in_vain = ["waiting"] if attempt.woken and state == "refused" else []
            self._give_up(attempt, "refused", "crashed", *in_vain)

    def withdraw(self, attempt):
        self._supersede(attempt, next(self.requests))
        attempt.state = "withdrawn"

    def retain(self):
        if not self.served():
            return
        first = add_months(self.served()[-1].month, 1 - RETENTION)
        if (due := self.due()) and not self.is_past_retention(due):
            first = min(first, add_months(due.month, 1 - WINDOW))
        for attempt in self.attempts:
            attempt.delivery.dropped |= attempt.month < first

    def _open(self, month):
        if self.served() and self.served()[-1].month == month:
            self.retain()

    def _inputs(self, attempt):
        delivery = attempt.delivery
        return self.before(attempt.month), delivery.files, delivery.opt_outs, self.opt_outs

    def _replaced(self, attempt):
        return next(iter(self.of(attempt.month, "published", "withdrawn")), None)

    def _was_refused(self, served):
        again = (a for a in self.of(served.month, "refused") if a.request == served.request)
        return any(a.read[0] is self.before(served.month) for a in again)

    def _goes_on(self, attempt):
        if attempt.state != "running" or self._ends_unchanged(attempt):
            return False
        now = self._inputs(attempt), self._replaced(attempt)
        if now != (attempt.read, attempt.replaces) or self.must_wait(attempt.month):
            self._wait(attempt)
        elif self.is_past_retention(attempt):
            self.fail(attempt, "refused")
        return attempt.state == "running"

    def _ends_unchanged(self, attempt):
        for same in self.of(attempt.month, "published"):
            if same.read == self._inputs(attempt):
                self._supersede(same, attempt.request)
                same.request = max(same.request, attempt.request)
                self.spent.add(attempt.request)
                return True
        return False

    def _wait(self, attempt):
        attempt.state = "waiting"
        self._give_up(attempt, "waiting")

    def _give_up(self, attempt, *states):
        for other in self.of(attempt.month, *states):
            if other is not attempt and other.request <= attempt.request:
                other.state = "superseded"

    def _supersede(self, kept, request):
        for other in self.attempts:
            was_served = other.state in ("published", "withdrawn")
            if other.month == kept.month and other is not kept:
                other.state = (
                    "superseded" if was_served or other.request <= request else other.state
                )
