// Package changes holds a seeded model test of definitions that change. It drives a
// whole server through its API, and compares every answer with a naive model.
package changes
