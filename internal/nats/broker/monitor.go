package broker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
)

const monitorTimeout = 2 * time.Second

// varz is what is needed of a server's report on itself.
type varz struct {
	Name      string `json:"server_name"`
	JetStream struct {
		Config struct {
			SyncAlways bool `json:"sync_always"`
		} `json:"config"`
	} `json:"jetstream"`
}

// SyncSettings asks whether servers sync each write, which NATS tells no ordinary client.
// Each of the comma-separated URLs is a monitoring port (http or https), or else a server to
// dial as a user of the system account, with the TLS files of outside, and ask about the named
// servers. It returns the answers by server name, along with the failures.
func SyncSettings(ctx context.Context, urls string, outside Outside, servers []string) (map[string]bool, error) {
	var asking sync.WaitGroup
	var mutex sync.Mutex
	settings, failures := map[string]bool{}, error(nil)
	ask := func(get func(context.Context) (varz, error)) {
		asking.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, monitorTimeout)
			defer cancel()
			report, err := get(ctx)
			mutex.Lock()
			defer mutex.Unlock()
			if failures = errors.Join(failures, err); err == nil {
				settings[report.Name] = report.JetStream.Config.SyncAlways
			}
		})
	}
	var system []string
	for address := range strings.SplitSeq(urls, ",") {
		if address = strings.TrimSpace(address); strings.HasPrefix(address, "http://") || strings.HasPrefix(address, "https://") {
			ask(func(ctx context.Context) (varz, error) { return getVarz(ctx, address) })
		} else if address != "" {
			system = append(system, address)
		}
	}
	var dialErr error
	if len(system) > 0 {
		nc, err := Dial(Outside{URL: strings.Join(system, ","), CA: outside.CA, Cert: outside.Cert, Key: outside.Key}, "monitor")
		if dialErr = err; err == nil {
			defer nc.Close()
			for _, name := range servers {
				ask(func(ctx context.Context) (varz, error) {
					var answer struct {
						Data varz `json:"data"`
					}
					reply, err := nc.RequestWithContext(ctx, "$SYS.REQ.SERVER.PING.VARZ", fmt.Appendf(nil, `{"server_name":%q,"exact_match":true}`, name))
					if err != nil {
						return varz{}, fmt.Errorf("ask the system account about %s: %w", name, err)
					}
					err = json.Unmarshal(reply.Data, &answer)
					return answer.Data, err
				})
			}
		}
	}
	asking.Wait()
	return settings, errors.Join(failures, dialErr)
}

func getVarz(ctx context.Context, address string) (report varz, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(address, "/")+"/varz", nil)
	if malformed, ok := errors.AsType[*url.Error](err); ok {
		return report, fmt.Errorf("a URL of --nats-monitor is malformed: %w", malformed.Err) // The URL may hold a password.
	}
	if err != nil {
		return report, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return report, err
	}
	defer func() { _ = response.Body.Close() }()
	if err := json.UnmarshalRead(io.LimitReader(response.Body, 1<<20), &report); err != nil || report.Name == "" {
		return report, fmt.Errorf("%s answered %s, but not as a NATS monitoring port does", request.URL.Redacted(), response.Status)
	}
	return report, nil
}
