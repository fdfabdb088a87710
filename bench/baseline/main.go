// Command baseline is what a team would build instead of partledger: a small
// service on PostgreSQL that does the benchmark's jobs, as well as we could
// make it do them.
package main

import (
	"context"
	_ "embed"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"

	"github.com/jackc/pgx/v5/pgxpool"
)

//go:embed schema.sql
var schema string

type service struct{ pool *pgxpool.Pool }

func main() {
	database := flag.String("database", "", "PostgreSQL connection string")
	flag.Parse()
	// pgx prepares each statement once on each connection.
	pool, err := pgxpool.New(context.Background(), *database)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := pool.Exec(context.Background(), schema); err != nil {
		log.Fatal(err)
	}
	s := service{pool}
	mux := http.NewServeMux()
	for pattern, handle := range map[string]func(*http.Request) (int, any, error){
		"POST /v1/events":                     s.publish,
		"POST /v1/events/batch":               s.publishBatch,
		"POST /vacuum":                        s.vacuum,
		"GET /v1/artifacts/{name}/latest":     s.latest,
		"GET /v1/artifacts/{name}/partitions": s.partitions,
		"GET /v1/artifacts/{name}/missing":    s.missing,
	} {
		mux.HandleFunc(pattern, respond(handle))
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("HTTP http://%s\n", listener.Addr())
	log.Fatal(http.Serve(listener, mux))
}

// vacuum lets the benchmark read from tables in their best state.
func (s service) vacuum(r *http.Request) (int, any, error) {
	_, err := s.pool.Exec(r.Context(), "VACUUM ANALYZE")
	if err == nil {
		_, err = s.pool.Exec(r.Context(), "CHECKPOINT")
	}
	return http.StatusOK, nil, err
}
