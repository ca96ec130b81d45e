"""Data quality checks of a delivery and of a month's results. See docs/checks.md.

`suite` declares and runs checks. The checks themselves are in `files`, `traffic`, `people` and
`results`.
"""
