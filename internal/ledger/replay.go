package ledger

import (
	"net/http"

	"github.com/partledger/partledger/events"
)

// ErrReplay refuses whatever a replayed backup cannot do.
var ErrReplay = events.Problemf(http.StatusConflict, "this server replays a backup and is read-only; `ledgerctl restore` loads one into a ledger that takes writes")

// Replays reports whether the ledger is only an index, with no log or NATS behind it.
func (l *Ledger) Replays() bool { return l.Log == nil }
