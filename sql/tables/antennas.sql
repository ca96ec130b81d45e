-- From `listed_antennas` and `used_antennas`: each antenna as last listed or, if coordinates stood
-- for it, where its name says.
WITH known AS (
    SELECT antenna, latitude, longitude, site, area, month FROM listed_antennas
    UNION ALL BY NAME
    SELECT DISTINCT
        antenna,
        split_part(antenna, ',', 1)::DOUBLE AS latitude,
        split_part(antenna, ',', 2)::DOUBLE AS longitude
    FROM used_antennas WHERE regexp_full_match(antenna, '-?\d{1,2}\.\d{5},-?\d{1,3}\.\d{5}')
)
SELECT * EXCLUDE (month) FROM known
QUALIFY row_number() OVER (
    PARTITION BY antenna ORDER BY month DESC NULLS LAST, latitude, longitude, site, area
) = 1
