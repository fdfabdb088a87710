CREATE SEQUENCE IF NOT EXISTS positions;

-- Each version's JSON is made once, and reads return it as it is.
CREATE TABLE IF NOT EXISTS versions (
    position bigint PRIMARY KEY,
    artifact text COLLATE "C" NOT NULL,
    version  text COLLATE "C" NOT NULL,
    date     date NOT NULL,
    region   text COLLATE "C" NOT NULL,
    json     text NOT NULL,
    UNIQUE (artifact, version)
);

-- The spare room on each page lets a republish leave the indexes alone.
CREATE TABLE IF NOT EXISTS latest (
    artifact text COLLATE "C" NOT NULL,
    date     date NOT NULL,
    region   text COLLATE "C" NOT NULL,
    position bigint NOT NULL,
    json     text NOT NULL,
    PRIMARY KEY (artifact, date, region)
) WITH (fillfactor = 90);

CREATE INDEX IF NOT EXISTS latest_by_region ON latest (artifact, region, date);

CREATE TABLE IF NOT EXISTS outbox (
    position bigint PRIMARY KEY,
    json     text NOT NULL
);

-- The regions that are expected.
CREATE TABLE IF NOT EXISTS regions AS
    SELECT 'r' || lpad(n::text, 4, '0') COLLATE "C" AS region FROM generate_series(0, 999) n;
