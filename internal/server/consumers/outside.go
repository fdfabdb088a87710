package consumers

import (
	"context"
	"strings"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/quota"
)

// APIPrefix begins the subjects on which NATS takes requests about consumers.
const APIPrefix = "$JS.API.CONSUMER."

// ServicePrefix stands in for [APIPrefix] where [Registry.Serve] takes a user's requests.
func ServicePrefix(namespace events.Namespace, user string) string {
	return namespace.Subject("consumers." + user + ".")
}

// Serve answers, until ctx ends, the readers of an outside NATS. Their accounts
// import this service in place of NATS's own, which would let a push consumer
// deliver into the log. The subject names the reader, whose inboxes begin with _INBOX_<reader>.
func (r *Registry) Serve(ctx context.Context, namespace events.Namespace) error {
	var answering errgroup.Group
	answering.SetLimit(16)
	requests := make(chan *nats.Msg, 1024)
	subscription, err := r.js.Conn().ChanQueueSubscribe(ServicePrefix(namespace, "*")+">", "ledgerd", requests)
	if err != nil {
		return err
	}
	for {
		select {
		case <-ctx.Done():
			_ = subscription.Unsubscribe() // It fails only on a closed connection.
			return answering.Wait()
		case request := <-requests:
			// A request from another account is answered on a subject that NATS chose, which begins with _R_.
			if !strings.HasPrefix(request.Reply, "_") {
				continue
			}
			name, rest, _ := strings.Cut(strings.TrimPrefix(request.Subject, namespace.Subject("consumers.")), ".")
			user := User{quota.Holder{Name: name}, func(subject string) bool { return strings.HasPrefix(subject, "_INBOX_"+name+".") }}
			answering.Go(func() error {
				_ = request.Respond(r.Answer(ctx, user, APIPrefix+rest, request.Data)) // A reader that gets no answer asks again.
				return nil
			})
		}
	}
}
