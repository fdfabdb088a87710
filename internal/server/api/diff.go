package api

import (
	"encoding/binary"

	"github.com/partledger/partledger/events"
)

func (s *Server) diffRoutes() []Route {
	return []Route{listRoute("GET /v1/diff", byHandler, listChanges, selectionParams, "artifact", "base")}
}

// changesPerEvent is more than one event can bring about. A page may end among them.
const changesPerEvent = 4

// listChanges compares the moment base with the moment as_of.
func listChanges(r *reading, p *page) error {
	if !r.params.Has("base") {
		return events.Malformed("base is required: the position or time to compare with")
	}
	base, err := asOf(r.server.Ledger.Index.Current(), r.params.Get("base"))
	if err != nil {
		return err
	}
	if base.Position() > r.view.Position() {
		return events.Malformed("base, at position %d, is later than as_of, at %d; give the earlier moment first", base.Position(), r.view.Position())
	}
	q, err := r.historyQuery(r.view)
	if err != nil {
		return err
	}
	sent := r.afterPosition()
	q.After = max(sent/changesPerEvent, 1) - 1
	return r.view.Diff(base.Position(), q, func(changes []events.Change) bool {
		for i, change := range changes {
			bookmark := change.Position*changesPerEvent + uint64(i)
			if bookmark > sent && !p.addValue(binary.AppendUvarint(nil, bookmark), change) {
				return false
			}
		}
		return true
	})
}
