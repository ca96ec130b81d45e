"""The ways in which a month's work ends early."""


class Refusal(Exception):
    """Something a person must mend. Trying again unchanged would not help.

    The message names the cause and the remedy, and is safe for logs and alerts: it never holds
    a line, an income or a password.
    """


class BadRequest(Refusal):
    """A slip in what a run was asked. The month is not at fault, so nothing is recorded or sent."""


class NothingToDo(Exception):
    """The run ends here without a fault: its month waits its turn or is published already."""


class Unreachable(Exception):
    """The warehouse does not answer, which may pass. Its message is as safe as a refusal's."""
