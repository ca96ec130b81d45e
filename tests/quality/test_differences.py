"""The comparison of two builds, on lines that can be counted by hand."""

import pyarrow as pa

from hearthline.queries import query, scratch


def test_homes_ids_and_categories_are_counted_among_the_lines_of_both():
    sides = {
        # Home A splits, B and C merge, D only gets another ID, and line h has opted out since.
        "old": ("abcdefgh", "AAABCDDD", ["low", "low", "high", None, "high", "low", "low", "low"]),
        "new": ("abcdefg", "AAXBBYY", ["high", "high", "low", "low", None, "low", "low"]),
    }
    with scratch() as db:
        for side, (lines, ids, categories) in sides.items():
            bands = [{"low": 1, "high": 5}.get(category) for category in categories]
            likely = [True] * len(lines)
            rows = {"line": list(lines), "household_id": list(ids), "category": categories}
            for name in ("members", "incomes"):
                db.register(
                    f"{side}_{name}", pa.table(rows | {"band": bands, "likely_high": likely})
                )
            home = {"household_id": ["A", "B"], "category": [categories[0], "low"]}
            db.register(f"{side}_homes", pa.table(home))
        (counts,) = db.sql(query("differences")).to_arrow_table().to_pylist()
    assert counts == {
        "lines": 7, "ids_changed": 4, "homes_before": 4, "homes_after": 4, "homes_split": 1,
        "homes_merged": 1, "low_to_high": 2, "high_to_low": 1, "categories_gained": 1,
        "categories_lost": 1, "bands_changed": 3, "likely_high_flipped": 0, "homes_flipped": 1,
    }  # fmt: skip
