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

type version struct {
	slot
	Artifact string    `json:"artifact"`
	Version  string    `json:"version"`
	URI      string    `json:"uri"`
	Position int64     `json:"position"`
	Time     time.Time `json:"time"`
	Actor    string    `json:"actor"`
	Flagged  bool      `json:"flagged"`
}

const (
	selectLatest = `SELECT artifact, date, region, position, version, uri, time, actor FROM latest WHERE artifact = $1 AND `
	onePartition = selectLatest + `date = $2 AND region = $3`
	pageFromDate = selectLatest + `date >= $2 ORDER BY date, region LIMIT 1000`
	// Listing the days makes this one probe of the index for each.
	regionOverDays = selectLatest + `region = $4 AND date = ANY (ARRAY(
        SELECT $2::date + n FROM generate_series(0, $3::date - $2::date) n)) ORDER BY date LIMIT 1000`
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

func scanVersion(row pgx.CollectableRow) (v version, err error) {
	err = row.Scan(&v.Artifact, &v.Window.Start, &v.Partitions.Region, &v.Position, &v.Version, &v.URI, &v.Time, &v.Actor)
	v.complete()
	return v, err
}

func (s service) latest(r *http.Request) (int, any, error) {
	q := r.URL.Query()
	rows, _ := s.pool.Query(r.Context(), onePartition, r.PathValue("name"), q.Get("p.date"), q.Get("p.region"))
	v, err := pgx.CollectOneRow(rows, scanVersion)
	return http.StatusOK, &v, err
}

func (s service) partitions(r *http.Request) (int, any, error) {
	q := r.URL.Query()
	query, args := pageFromDate, []any{r.PathValue("name"), q.Get("from.date")}
	if q.Has("p.region") {
		query, args = regionOverDays, append(args, q.Get("to.date"), q.Get("p.region"))
	}
	rows, _ := s.pool.Query(r.Context(), query, args...)
	versions, err := pgx.AppendRows(make([]version, 0, 1000), rows, scanVersion)
	return http.StatusOK, page[version]{versions}, err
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
