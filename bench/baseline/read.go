package main

import (
	"net/http"
	"time"

	"github.com/jackc/pgx/v5"
)

type window struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

type slot struct {
	Partitions partitions `json:"partitions"`
	Window     window     `json:"window"`
}

func (s *slot) complete() {
	s.Partitions.Date, s.Window.End = s.Window.Start.Format(time.DateOnly), s.Window.Start.AddDate(0, 0, 1)
}

const (
	onePartition = `SELECT json FROM latest WHERE artifact = $1 AND date = $2 AND region = $3`
	// A page comes as one value, which costs less than a row for each version.
	pageOf         = `SELECT string_agg(json, ',') FROM (SELECT json FROM latest WHERE artifact = $1 AND `
	pageFromDate   = pageOf + `date >= $2 ORDER BY date, region LIMIT 1000) page`
	regionOverDays = pageOf + `date BETWEEN $2 AND $3 AND region = $4 ORDER BY date LIMIT 1000) page`
	// Counting first spares the anti-join every day that is complete.
	selectMissing = `
SELECT day, region
FROM (SELECT $2::date + n AS day FROM generate_series(0, $3::date - $2::date) n) days,
LATERAL (
    SELECT region FROM regions
    WHERE (SELECT count(*) FROM latest WHERE artifact = $1 AND date = day) < (SELECT count(*) FROM regions)
    EXCEPT SELECT region FROM latest WHERE artifact = $1 AND date = day
) gaps ORDER BY day, region LIMIT 10000`
)

func (s service) latest(r *http.Request) (int, any, error) {
	q := r.URL.Query()
	var version []byte
	err := s.pool.QueryRow(r.Context(), onePartition, r.PathValue("name"), q.Get("p.date"), q.Get("p.region")).Scan(&version)
	return http.StatusOK, encoded{version}, err
}

func (s service) partitions(r *http.Request) (int, any, error) {
	q := r.URL.Query()
	query, args := pageFromDate, []any{r.PathValue("name"), q.Get("from.date")}
	if q.Has("p.region") {
		query, args = regionOverDays, append(args, q.Get("to.date"), q.Get("p.region"))
	}
	var items []byte
	err := s.pool.QueryRow(r.Context(), query, args...).Scan(&items)
	return http.StatusOK, encoded{[]byte(`{"items":[`), items, []byte(`]}`)}, err
}

func (s service) missing(r *http.Request) (int, any, error) {
	q := r.URL.Query()
	rows, _ := s.pool.Query(r.Context(), selectMissing, r.PathValue("name"), q.Get("from.date"), q.Get("to.date"))
	slots, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (s slot, err error) {
		err = row.Scan(&s.Window.Start, &s.Partitions.Region)
		s.complete()
		return s, err
	})
	return http.StatusOK, page[slot]{slots}, err
}
