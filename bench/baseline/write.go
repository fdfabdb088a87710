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

// One statement writes the version, the latest table and the outbox.
const insert = `
WITH new AS (
    INSERT INTO versions (artifact, version, date, region, uri, actor) %s
    ON CONFLICT (artifact, version) DO NOTHING RETURNING *
), newest AS (
    INSERT INTO latest SELECT %s artifact, date, region, position, version, uri, time, actor FROM new %s
    ON CONFLICT (artifact, date, region) DO UPDATE
    SET position = excluded.position, version = excluded.version, uri = excluded.uri, time = excluded.time, actor = excluded.actor
    WHERE latest.position < excluded.position
), announced AS (
    INSERT INTO outbox SELECT position, row_to_json(new) FROM new
)
SELECT position, time FROM new`

var (
	insertOne  = fmt.Sprintf(insert, `VALUES ($1, $2, $3, $4, $5, 'http:anonymous')`, "", "")
	insertMany = fmt.Sprintf(insert,
		`SELECT *, 'http:anonymous' FROM unnest($1::text[], $2::text[], $3::date[], $4::text[], $5::text[])`,
		"DISTINCT ON (artifact, date, region)", "ORDER BY artifact, date, region, position DESC")
)

func (p *publish) prepare() (verdict, time.Time, error) {
	if p.Version == "" {
		p.Version = ulid.Make().String()
	}
	date, err := time.Parse(time.DateOnly, p.Partitions.Date)
	return verdict{Status: "landed", Artifact: p.Artifact, Version: p.Version, Partitions: p.Partitions}, date, err
}

func (s service) publish(r *http.Request) (int, any, error) {
	var p publish
	if err := json.UnmarshalRead(r.Body, &p); err != nil {
		return 0, nil, err
	}
	v, date, err := p.prepare()
	if err == nil {
		err = s.pool.QueryRow(r.Context(), insertOne, p.Artifact, p.Version, date, p.Partitions.Region, p.URI).Scan(&v.Position, &v.Time)
	}
	return http.StatusCreated, &v, err
}

func (s service) publishBatch(r *http.Request) (int, any, error) {
	var batch []publish
	if err := json.UnmarshalRead(r.Body, &batch); err != nil {
		return 0, nil, err
	}
	n := len(batch)
	verdicts, dates := make([]verdict, n), make([]time.Time, n)
	artifacts, versions, regions, uris := make([]string, n), make([]string, n), make([]string, n), make([]string, n)
	for i, p := range batch {
		var err error
		if verdicts[i], dates[i], err = p.prepare(); err != nil {
			return 0, nil, err
		}
		artifacts[i], versions[i], regions[i], uris[i] = p.Artifact, p.Version, p.Partitions.Region, p.URI
	}
	rows, _ := s.pool.Query(r.Context(), insertMany, artifacts, versions, dates, regions, uris)
	var stored verdict
	next := 0
	_, err := pgx.ForEachRow(rows, []any{&stored.Position, &stored.Time}, func() error {
		verdicts[next].Position, verdicts[next].Time = stored.Position, stored.Time
		next++
		return nil
	})
	return http.StatusOK, page[verdict]{verdicts}, err
}
