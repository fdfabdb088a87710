// Package faults holds only tests. They run the services of docker-compose.yml
// as plain processes on loopback, break them under load, and check that the
// ledger's guarantees held.
//
// `make test-slow` injects a few faults; `make faults` injects over a hundred.
package faults
