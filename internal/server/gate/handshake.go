package gate

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/tls"
	stdjson "encoding/json" // The server uses this decoder, so both read a line alike.
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/partledger/partledger/internal/nats/broker"
)

const handshakeTimeout = 10 * time.Second

// greet sends the server's INFO as the gate's own, and judges the CONNECT that
// answers it. It returns the connection to write to, which may have gained TLS.
func (g *Gate) greet(r *relay, conn net.Conn) (net.Conn, error) {
	if err := conn.SetDeadline(time.Now().Add(handshakeTimeout)); err != nil {
		return nil, err
	}
	if err := g.sendInfo(r, conn); err != nil {
		return nil, err
	}
	if g.TLS != nil {
		conn = tls.Server(conn, g.TLS)
	}
	r.fromClient = bufio.NewReaderSize(conn, relayBuffer)
	line, err := r.fromClient.ReadSlice('\n')
	if err != nil {
		return nil, err
	}
	options, err := parseConnect(line)
	if err == nil {
		r.pass, err = g.Admit(Client{Secret: cmp.Or(options.Token, options.Password), OfLedger: strings.HasPrefix(options.Name, broker.DialedPrefix)})
	}
	if err != nil {
		_, _ = conn.Write(errorLine("Authorization Violation"))
		return nil, err
	}
	r.echoes = options.Echo || !bytes.Contains(line, []byte(`"echo"`))
	connect, err := stdjson.Marshal(server.ClientOpts{
		Echo: r.echoes, Verbose: options.Verbose, Name: options.Name, Lang: options.Lang, Version: options.Version,
		Headers: options.Headers, NoResponders: options.NoResponders,
	})
	if err != nil {
		return nil, err
	}
	if _, err := fmt.Fprintf(r.toServer, "CONNECT %s\r\n", connect); err != nil {
		return nil, err
	}
	return conn, conn.SetDeadline(time.Time{})
}

func parseConnect(line []byte) (options server.ClientOpts, err error) {
	const verb = "CONNECT"
	if len(line) < len(verb) || !strings.EqualFold(string(line[:len(verb)]), verb) {
		return options, errors.New("the client did not begin with CONNECT")
	}
	return options, stdjson.Unmarshal(line[len(verb):], &options)
}

func (g *Gate) sendInfo(r *relay, conn net.Conn) error {
	line, err := r.fromServer.ReadSlice('\n')
	if err != nil {
		return err
	}
	var info server.Info
	if err := stdjson.Unmarshal(bytes.TrimPrefix(line, []byte("INFO")), &info); err != nil {
		return err
	}
	r.id = info.CID
	info.AuthRequired, info.TLSRequired = g.TokensRequired(), g.TLS != nil
	if address, ok := conn.LocalAddr().(*net.TCPAddr); ok {
		info.Host, info.Port = address.IP.String(), address.Port
	}
	text, err := stdjson.Marshal(info)
	if err == nil {
		_, err = fmt.Fprintf(conn, "INFO %s\r\n", text)
	}
	return err
}
