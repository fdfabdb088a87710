package brokertest

import (
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/partledger/partledger/internal/test/storedir"
)

// Outside runs one server from the text of a configuration file, as an operator
// would, but with JetStream on a new folder and on a free loopback port.
func Outside(t testing.TB, configuration string, changes ...func(*server.Options)) *server.Server {
	t.Helper()
	options := new(server.Options)
	if err := options.ProcessConfigString("server_name: outside\n" + configuration); err != nil {
		t.Fatal(err)
	}
	options.Host, options.Port, options.NoSigs, options.JetStream, options.StoreDir = "127.0.0.1", server.RANDOM_PORT, true, true, storedir.New(t)
	options.AuthTimeout = time.Minute.Seconds()
	for _, change := range changes {
		change(options)
	}
	s, err := server.NewServer(options)
	if err != nil {
		t.Fatal(err)
	}
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	return s
}
