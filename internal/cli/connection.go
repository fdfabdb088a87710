package cli

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/client"
)

// connection is the flags that say how to reach the ledger. The token is not
// among them: other users of a machine can read a command line.
type connection struct {
	urls, caFile, retryFor string
}

func (c *connection) addFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&c.urls, "url", "", "the ledger's `address`, or several with commas ($LEDGER_URL, default "+client.DefaultURL+"); a token goes in $LEDGER_TOKEN")
	flags.StringVar(&c.caFile, "ca-file", "", "PEM `file` of the certificates to trust ($LEDGER_CA_FILE)")
	flags.StringVar(&c.retryFor, "retry-for", "", "`duration` to keep trying a ledger that is down or busy ($LEDGER_RETRY_FOR)")
}

func (c *connection) config() (config client.Config, err error) {
	config = client.ConfigFromEnv()
	if c.urls != "" {
		config.URLs = client.SplitURLs(c.urls)
	}
	config.CAFile = cmp.Or(c.caFile, config.CAFile)
	if text := cmp.Or(c.retryFor, os.Getenv("LEDGER_RETRY_FOR")); text != "" {
		if config.RetryFor, err = time.ParseDuration(text); err != nil || config.RetryFor < 0 {
			return config, fmt.Errorf("--retry-for: %q is not a duration such as 30s or 5m", text)
		}
		config.RetryFor = max(config.RetryFor, time.Nanosecond) // zero would mean the default
	}
	return config, nil
}

func (c *connection) open() (*client.Client, error) {
	config, err := c.config()
	if err != nil {
		return nil, err
	}
	return client.New(config)
}
