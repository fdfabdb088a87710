package main

import (
	"bufio"
	"fmt"
	"log"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const logStream, feedStream = "LEDGER_EVENTS", "LEDGER_FEED"

// makeConsumers returns the names of those that the server allowed. A filter gets each one's number for its %d.
func (u *holder) makeConsumers(stream string, count int, filter string) (names []string) {
	conn := must(nats.Connect(u.natsURL, nats.Token(u.secret), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})))
	defer conn.Close()
	js := must(jetstream.New(conn))
	for i := 0; i < count && u.ctx.Err() == nil; i++ {
		name := fmt.Sprint("noise-", i)
		config := jetstream.ConsumerConfig{Durable: name, AckPolicy: jetstream.AckNonePolicy, FilterSubject: strings.ReplaceAll(filter, "%d", fmt.Sprint(i))}
		if _, err := js.CreateConsumer(u.ctx, stream, config); err == nil {
			names = append(names, name)
		}
	}
	log.Printf("the server allowed %d of %d consumers", len(names), count)
	return names
}

// speakNATS sends lines of the NATS protocol until the server refuses, and reads nothing but its greeting.
func (u *holder) speakNATS(count int, line func(i int) string) {
	conn := u.connect(u.natsURL)
	if conn == nil {
		return
	}
	_, err := bufio.NewReader(conn).ReadString('\n')
	out := bufio.NewWriter(conn)
	_, _ = fmt.Fprintf(out, "CONNECT {\"verbose\":false,\"headers\":true,\"auth_token\":%q}\r\n", u.secret)
	for i := 0; i < count && err == nil; i++ {
		_, err = out.WriteString(line(i))
	}
	_ = out.Flush()
}

// pullEverything has each of some consumers ask for all that a stream has and will have, and reads none of it.
func (u *holder) pullEverything(stream string, consumers int) {
	const pull = `{"batch":1000000}`
	for _, name := range u.makeConsumers(stream, consumers, "") {
		u.speakNATS(1, func(int) string {
			return fmt.Sprintf("SUB _INBOX.%s 1\r\nPUB $JS.API.CONSUMER.MSG.NEXT.%s.%[1]s _INBOX.%[1]s %[3]d\r\n%s\r\n", name, stream, len(pull), pull)
		})
	}
}

func subscribeEndlessly(_, reader *holder) {
	for c := range 100 {
		reader.speakNATS(10_000, func(i int) string { return fmt.Sprintf("SUB _INBOX.noise%d-%d %[2]d\r\n", c, i) })
	}
}
