CREATE TABLE IF NOT EXISTS versions (
    position bigserial PRIMARY KEY,
    artifact text COLLATE "C" NOT NULL,
    version  text COLLATE "C" NOT NULL,
    date     date NOT NULL,
    region   text COLLATE "C" NOT NULL,
    uri      text NOT NULL,
    time     timestamptz NOT NULL DEFAULT now(),
    actor    text NOT NULL,
    UNIQUE (artifact, version)
);

-- The spare room on each page lets a republish leave the index alone.
CREATE TABLE IF NOT EXISTS latest (
    artifact text COLLATE "C" NOT NULL,
    date     date NOT NULL,
    region   text COLLATE "C" NOT NULL,
    position bigint NOT NULL,
    version  text NOT NULL,
    uri      text NOT NULL,
    time     timestamptz NOT NULL,
    actor    text NOT NULL,
    PRIMARY KEY (artifact, date, region)
) WITH (fillfactor = 90);

CREATE TABLE IF NOT EXISTS outbox (
    position bigint PRIMARY KEY,
    payload  json NOT NULL
);

-- The regions that are expected.
CREATE TABLE IF NOT EXISTS regions AS
    SELECT 'r' || lpad(n::text, 4, '0') COLLATE "C" AS region FROM generate_series(0, 999) n;
