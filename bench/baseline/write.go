package main

import (
	"fmt"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"github.com/oklog/ulid/v2"
)

type partitions struct {
	Date   string `json:"date"`
	Region string `json:"region"`
}

type publish struct {
	Artifact   string     `json:"artifact"`
	Partitions partitions `json:"partitions"`
	Version    string     `json:"version"`
	URI        string     `json:"uri"`
}

type verdict struct {
	Status     string     `json:"status"`
	Position   int64      `json:"position"`
	Time       time.Time  `json:"time"`
	Artifact   string     `json:"artifact"`
	Version    string     `json:"version"`
	Partitions partitions `json:"partitions"`
}

// version is what is stored as JSON. PostgreSQL adds the position.
type version struct {
	slot
	Artifact string    `json:"artifact"`
	Version  string    `json:"version"`
	URI      string    `json:"uri"`
	Time     time.Time `json:"time"`
	Actor    string    `json:"actor"`
	Flagged  bool      `json:"flagged"`
}

// One statement writes the version, the latest table and the outbox.
const insert = `
WITH given AS (
    SELECT nextval('positions') AS position, * FROM %s AS given (artifact, version, date, region, members)
), new AS (
    INSERT INTO versions SELECT position, artifact, version, date, region, '{"position":' || position || ',' || members FROM given
    ON CONFLICT (artifact, version) DO NOTHING RETURNING *
), newest AS (
    INSERT INTO latest SELECT %s artifact, date, region, position, json FROM new %s
    ON CONFLICT (artifact, date, region) DO UPDATE SET position = excluded.position, json = excluded.json
    WHERE latest.position < excluded.position
), announced AS (
    INSERT INTO outbox SELECT position, json FROM new
)
SELECT position FROM new`

var (
	insertOne  = fmt.Sprintf(insert, `(VALUES ($1::text, $2::text, $3::date, $4::text, $5::text))`, "", "")
	insertMany = fmt.Sprintf(insert, `unnest($1::text[], $2::text[], $3::date[], $4::text[], $5::text[])`,
		"DISTINCT ON (artifact, date, region)", "ORDER BY artifact, date, region, position DESC")
)

// prepare returns the publish's verdict, its date, and its version's JSON without the opening brace.
func (p *publish) prepare(now time.Time) (verdict, time.Time, string, error) {
	if p.Version == "" {
		p.Version = ulid.Make().String()
	}
	date, err := time.Parse(time.DateOnly, p.Partitions.Date)
	if err != nil {
		return verdict{}, date, "", err
	}
	stored, err := json.Marshal(&version{
		slot: slot{p.Partitions, window{date, date.AddDate(0, 0, 1)}}, Artifact: p.Artifact, Version: p.Version, URI: p.URI, Time: now, Actor: "http:anonymous",
	})
	if err != nil {
		return verdict{}, date, "", err
	}
	return verdict{Status: "landed", Time: now, Artifact: p.Artifact, Version: p.Version, Partitions: p.Partitions}, date, string(stored[1:]), nil
}

func now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }

func (s service) publish(r *http.Request) (int, any, error) {
	var p publish
	if err := json.UnmarshalRead(r.Body, &p); err != nil {
		return 0, nil, err
	}
	v, date, members, err := p.prepare(now())
	if err == nil {
		err = s.pool.QueryRow(r.Context(), insertOne, p.Artifact, p.Version, date, p.Partitions.Region, members).Scan(&v.Position)
	}
	return http.StatusCreated, &v, err
}

func (s service) publishBatch(r *http.Request) (int, any, error) {
	var batch []publish
	if err := json.UnmarshalRead(r.Body, &batch); err != nil {
		return 0, nil, err
	}
	n, received := len(batch), now()
	verdicts, dates := make([]verdict, n), make([]time.Time, n)
	artifacts, versions, regions, members := make([]string, n), make([]string, n), make([]string, n), make([]string, n)
	for i, p := range batch {
		var err error
		if verdicts[i], dates[i], members[i], err = p.prepare(received); err != nil {
			return 0, nil, err
		}
		artifacts[i], versions[i], regions[i] = p.Artifact, p.Version, p.Partitions.Region
	}
	rows, _ := s.pool.Query(r.Context(), insertMany, artifacts, versions, dates, regions, members)
	var position int64
	next := 0
	_, err := pgx.ForEachRow(rows, []any{&position}, func() error {
		verdicts[next].Position = position
		next++
		return nil
	})
	return http.StatusOK, page[verdict]{verdicts}, err
}
