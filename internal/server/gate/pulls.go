package gate

import (
	"bytes"
	stdjson "encoding/json" // The server uses this decoder, so both read a body alike.
	"strconv"

	"github.com/nats-io/nats-server/v2/server"
)

// MaxPullBytes is the most that one pull or one direct get brings. NATS reads
// all that is asked for into memory at once, and the log's acknowledgements
// queue behind it. A client is told that its pull ended early, and pulls again.
const MaxPullBytes = 4 << 20

const (
	directGetPrefix = "$JS.API.DIRECT.GET."
	// batchCompleted begins the status that ends a pull with max_bytes. A
	// client that never gives max_bytes does not expect it, and is not sent it.
	batchCompleted = "NATS/1.0 409 Batch Completed"
	maxStatusBytes = 128
)

// limitPull returns the body of a pull, which is JSON or a number of messages, with max_bytes within the limit.
func (r *relay) limitPull(body []byte) []byte {
	var pull server.JSApiConsumerGetNextRequest
	if trimmed := bytes.TrimSpace(body); !bytes.HasPrefix(trimmed, []byte("{")) {
		pull.Batch, _ = strconv.Atoi(string(trimmed))
	} else if stdjson.Unmarshal(trimmed, &pull) != nil {
		return body // The server refuses it.
	}
	if pull.MaxBytes > 0 {
		r.limitsBytes.Store(true)
	}
	if pull.Batch <= 1 || pull.MaxBytes > 0 && pull.MaxBytes <= MaxPullBytes {
		return body
	}
	pull.MaxBytes = MaxPullBytes
	body, _ = stdjson.Marshal(pull) // This type always encodes.
	return body
}

// limitDirectGet does the same for a direct get, and reports whether it asks for several messages.
func limitDirectGet(body []byte) (limited []byte, several bool) {
	var get server.JSApiMsgGetRequest
	if len(body) == 0 || stdjson.Unmarshal(body, &get) != nil || get.Batch <= 1 && len(get.MultiLastFor) == 0 {
		return body, false
	}
	if get.MaxBytes <= 0 || get.MaxBytes > MaxPullBytes {
		get.MaxBytes = MaxPullBytes
	}
	body, _ = stdjson.Marshal(get) // It has just been decoded.
	return body, true
}
