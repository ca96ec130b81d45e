"""Which lines are one person: second SIMs and changed numbers. See docs/people.md."""
