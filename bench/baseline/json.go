package main

import (
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"
)

type page[T any] struct {
	Items []T `json:"items"`
}

// encoded is an answer that is JSON already, in pieces.
type encoded [][]byte

// respond uses the same JSON library as partledger.
func respond(handle func(*http.Request) (int, any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		status, answer, err := handle(r)
		body, isEncoded := answer.(encoded)
		if err == nil && !isEncoded {
			body = make(encoded, 1)
			body[0], err = json.Marshal(answer)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		length := 0
		for _, piece := range body {
			length += len(piece)
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(length))
		w.WriteHeader(status)
		for _, piece := range body {
			_, _ = w.Write(piece)
		}
	}
}
