package access

import (
	"slices"
	"strings"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/nats/eventlog"
	"github.com/partledger/partledger/internal/server/gate"
	"github.com/partledger/partledger/projections"
)

// Admit says what a client of the embedded NATS may do.
func (k *Keyring) Admit(client gate.Client) (*gate.Pass, error) {
	caller, err := k.Authenticate(client.Secret)
	if err != nil {
		return nil, err
	}
	namespace := k.config.Namespace
	switch {
	// Without tokens the aim is to stop mistakes, so a server is taken at its word.
	case caller.Role == events.RoleServer, caller.Anonymous() && client.OfLedger:
		return &gate.Pass{Valid: caller.Valid(), Trusted: true, Publish: anything, Subscribe: anything, DeliverTo: anything}, nil
	case caller.Anonymous():
		reserved := reservedSubjects(namespace)
		free := func(subject string) bool { return !matchesAny(subject, reserved) }
		return &gate.Pass{Valid: caller.Valid(), Holder: caller.Holder(), Publish: free, Subscribe: anything, DeliverTo: free}, nil
	}
	allowed := []string{namespace.Subject("events." + caller.Name)}
	// A subject's wildcards take whole tokens, so they cannot express a prefix.
	if !caller.Confined() {
		allowed = append(allowed, ReaderSubjects(namespace, ReadableStreams(namespace))...)
	}
	mayPublish := func(subject string) bool { return matchesAny(subject, allowed) }
	return &gate.Pass{Valid: caller.Valid(), Holder: caller.Holder(), Publish: mayPublish, Subscribe: isOneInbox, DeliverTo: isOneInbox}, nil
}

func anything(string) bool { return true }

func matchesAny(subject string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return server.SubjectMatchesFilter(subject, pattern) })
}

// isOneInbox takes _INBOX.<id> and what lies below it. The id is random and
// may not be a wildcard, so nobody can listen for another's replies.
func isOneInbox(subject string) bool {
	prefix, rest, _ := strings.Cut(subject, ".")
	id, _, _ := strings.Cut(rest, ".")
	return strings.HasPrefix(prefix, "_INBOX") && id != "" && id != "*" && id != ">"
}

// reservedSubjects are those on which only the ledger's own processes publish, tokens or not.
func reservedSubjects(namespace events.Namespace) []string {
	subjects := []string{tokenKeys(namespace) + ">", "$O." + namespace.Store("FILES") + ".>"}
	for _, own := range []string{"log", "lease.>", "checkpoint.>", "consumers.>", "writer.>", "tokens.>"} {
		subjects = append(subjects, namespace.Subject(own))
	}
	for _, view := range projections.Views {
		subjects = append(subjects, view.Prefix(namespace)+">")
	}
	// A view may be deleted, because it is rebuilt. These cannot be.
	for _, stream := range []string{namespace.Store("EVENTS"), eventlog.LeaseStream(namespace), TokenStream(namespace), "OBJ_" + namespace.Store("FILES")} {
		for _, verb := range []string{"UPDATE", "DELETE", "PURGE", "MSG.DELETE"} {
			subjects = append(subjects, "$JS.API.STREAM."+verb+"."+stream)
		}
	}
	return subjects
}

// ViewStreams are the streams behind the buckets and the feed.
func ViewStreams(namespace events.Namespace) (streams []string) {
	for _, view := range projections.Views {
		streams = append(streams, view.Stream(namespace))
	}
	return streams
}

// ReadableStreams are those that a token may read on the embedded NATS: the views and the log.
func ReadableStreams(namespace events.Namespace) []string {
	return append(ViewStreams(namespace), namespace.Store("EVENTS"))
}

// ReaderSubjects are those that a client publishes on to get from, watch and consume
// some streams. The gate enforces this list, and deploy/nats.conf is generated from it.
func ReaderSubjects(namespace events.Namespace, streams []string) []string {
	feed := projections.Feed.Stream(namespace)
	subjects := []string{
		"$JS.API.INFO", "$JS.API.STREAM.NAMES", "$JS.API.CONSUMER.NAMES." + feed, "$JS.API.CONSUMER.LIST." + feed,
	}
	for _, stream := range streams {
		for _, pattern := range []string{
			"$JS.API.STREAM.INFO.@", "$JS.API.STREAM.MSG.GET.@", "$JS.API.DIRECT.GET.@", "$JS.API.DIRECT.GET.@.>",
			"$JS.API.CONSUMER.CREATE.@", "$JS.API.CONSUMER.CREATE.@.>", "$JS.API.CONSUMER.DURABLE.CREATE.@.*",
			"$JS.API.CONSUMER.INFO.@.*", "$JS.API.CONSUMER.MSG.NEXT.@.*", "$JS.API.CONSUMER.DELETE.@.*",
			"$JS.ACK.@.>", "$JS.ACK.*.*.@.>", "$JS.FC.@.>", "$JS.FC.*.*.@.>",
		} {
			subjects = append(subjects, strings.Replace(pattern, "@", stream, 1))
		}
	}
	return subjects
}
