"""Read a month's delivered files into typed rows.

`survey.survey` finds each file's feed and layout, and `reader.Reader` reads one file. A row goes
through `sources` (open the file), `delimited` (split it into cells), `selecting` (apply the
layout), and `cells` and `rows` (give each field its type, or reject the row).
"""
