package api

import (
	"maps"
	"net/http"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// readSelection is a selection as the server has understood it.
type readSelection struct {
	Where partition.Selection `json:"where"`
	// Texts has each key's part as ledgerctl's -p takes it.
	Texts map[string]string `json:"texts"`
	// One is set where each key has one value or window. Partitions is then the partition, if those name one.
	One        bool          `json:"one"`
	Partitions partition.Key `json:"partitions,omitzero"`
}

// getSelection checks a selection against an artifact's keys, so that no client needs a parser of its own.
func getSelection(r *reading) error {
	artifact, err := r.artifact()
	if err != nil {
		return err
	}
	where, err := partition.ParseArgs(r.params["arg"])
	if err != nil {
		return events.Malformed("%v", err)
	}
	for name := range r.selection {
		if _, twice := where[name]; twice {
			return events.Malformed("key %q is selected both by arg and by p., from. or to.", name)
		}
	}
	maps.Copy(where, r.selection)
	filter, err := r.view.Select(artifact, where)
	if err != nil {
		return err
	}
	definition, err := artifact.Definition()
	if err != nil {
		return err
	}
	answer := readSelection{Where: where, Texts: map[string]string{}, One: len(where) == len(artifact.Keys)}
	// Values may be single and yet name no partition, as a skipped day does.
	key, _ := definition.AsOf(r.view.Now()).One(where)
	for name, constraint := range where {
		answer.Texts[name] = constraint.String()
		answer.One = answer.One && len(constraint.Values) == 1
		for _, span := range filter[definition.Index(name)].Spans {
			isOneWindow := span.End.Sub(span.Start) == time.Microsecond || key != nil
			answer.One = answer.One && isOneWindow
		}
	}
	if answer.One {
		answer.Partitions = key
	}
	return r.reply(http.StatusOK, answer)
}
