package broker

import "github.com/nats-io/nats-server/v2/server"

// IsSending reports whether the server holds messages that it has read from a stream and not
// yet passed to any client, or more than a few that it has not written to the client with this id.
func (b *Broker) IsSending(stream string, client uint64) bool {
	if len(*b.server.Ipqueuesz(&server.IpqueueszOptions{Filter: "stream '" + stream + "' sendQ"})) > 0 {
		return true
	}
	report, err := b.server.Connz(&server.ConnzOptions{CID: client})
	return err == nil && len(report.Conns) > 0 && report.Conns[0].Pending > 64<<10
}
