-- Where each antenna stands: as last listed or, if coordinates stood for it, as its name says.
WITH positions AS (
    SELECT antenna, latitude, longitude, delivered FROM listed_antennas
    UNION ALL
    SELECT DISTINCT
        antenna, split_part(antenna, ',', 1)::DOUBLE, split_part(antenna, ',', 2)::DOUBLE, NULL::DATE
    FROM used_antennas WHERE regexp_full_match(antenna, '-?\d{1,2}\.\d{5},-?\d{1,3}\.\d{5}')
)
SELECT antenna, latitude, longitude FROM positions
QUALIFY row_number() OVER (PARTITION BY antenna ORDER BY delivered DESC NULLS LAST, latitude, longitude) = 1
