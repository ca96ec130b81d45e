"""The named cities. docs/simulator.md says what each is for."""

from dataclasses import replace

from hearthline.simulate.cities import City

TIDY = City()
NATIONAL = City(homes=1_000_000, homes_per_antenna=100, calls=4.5, sightings=6)
# The median site in Anatel's licences for Lavras, Brazil, has 3 sectors and 4 bands.
CELLS = City(sectors=3, bands=4, band_loyalty=1)
RADIO = City(sectors=3, radio=True, homes_per_antenna=120)
TOWN = replace(
    CELLS,
    uneven_sites=True,
    band_loyalty=0.5,
    cell_agreement=0.3,
    second_sims=0.1,
    changed_numbers=0.01,
    mid_month=1,
)
ROUGH = replace(
    CELLS,
    renamed_cells=0.4,
    market_share=0.4,
    prepaid=0.2,
    calls=14,
    sightings=8,
    use_spread=0.8,
    second_sims=0.2,
    changed_numbers=0.04,
    mid_month=0.5,
)

CITIES = {
    "town": TOWN,
    # Tidy cities: one cell to a site and one line to a person.
    "tidy": TIDY,
    "low-rise": City(homes_per_antenna=8),
    "towers": City(homes_per_antenna=300),
    "prepaid": City(prepaid=0.8, housemates=2.0),
    "few-calls": City(calls=12),
    "calls-only": City(sightings=0),
    "reversed": City(reversed_habits=True),
    # One difficulty at a time.
    "cells": CELLS,
    "cells-alike": replace(CELLS, cell_agreement=0.9),
    "cells-wandering": replace(CELLS, band_loyalty=0),
    "cells-calls-only": replace(CELLS, sightings=0),
    "radio": RADIO,
    "radio-calls-only": replace(RADIO, sightings=0),
    "renamed": City(renamed_cells=0.4),
    "sparse": City(sparse_lines=0.5),
    "second-sims": City(second_sims=0.2),
    "changed-numbers": City(changed_numbers=0.03, mid_month=1),
    "holidays": City(holiday_homes=0.3),
    "mid-month": City(mid_month=1, late_rows=0.02, recycled_numbers=0.5),
    # What the extracts say about places and people.
    "no-antennas": replace(CELLS, antennas_feed=False),
    "scattered": replace(CELLS, position_error_m=8),
    "placeholder-events": replace(CELLS, placeholder_events=0.25),
    "placeholder-lines": replace(CELLS, placeholder_lines=0.25),
    "stated": replace(
        TOWN, stated_sites=True, stated_areas=True, stated_persons=0.6, placeholder_persons=0.02
    ),
    # Many difficulties together.
    "rough": ROUGH,
    "rough-radio": replace(ROUGH, radio=True, band_loyalty=0.5, cell_agreement=0.3),
    "quirks": replace(
        TOWN,
        radio=True,
        position_error_m=8,
        renamed_cells=0.2,
        renamed_day=73,
        renamed_by_site=True,
        load_balancing=0.15,
        outages=0.05,
        new_sites=0.08,
        umbrella_events=0.08,
        femtocells=0.03,
        off_at_night=0.15,
        data_devices=0.06,
        holiday_homes=0.1,
        holiday_abroad=0.4,
        month_end_subscribers=True,
        late_rows=0.01,
    ),
    # For timing.
    "national": NATIONAL,
    "national-rough": replace(
        NATIONAL,
        sectors=3,
        bands=4,
        band_loyalty=0.5,
        late_rows=0.01,
        recycled_numbers=0.5,
        second_sims=0.1,
        changed_numbers=0.01,
        mid_month=1,
    ),
}
