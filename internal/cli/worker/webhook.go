package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/retry"
)

const (
	deliveryTimeout = time.Minute
	// maxDeliveries bounds how often one attempt is put off by Retry-After.
	maxDeliveries = 10
)

// WebhookConfig says where and how runs are posted.
type WebhookConfig struct {
	URL string
	// Secret signs each post as Standard Webhooks describes. Empty sends it unsigned.
	Secret string
	Header http.Header
	// Template makes the body. Without one it is a CloudEvent whose data is the run.
	Template *Template
	// Accept lists the statuses beyond 2xx that count as success.
	Accept []int
	// Logger gets the detail of a failure. The run itself keeps only the status,
	// because an address or an answer may hold a secret.
	Logger *slog.Logger
}

// Webhook posts each run to a URL.
type Webhook struct {
	config WebhookConfig
	signer *standardwebhooks.Webhook
	http   *http.Client
}

// NewWebhook checks the URL and the secret.
func NewWebhook(config WebhookConfig) (*Webhook, error) {
	target, err := url.Parse(config.URL)
	if err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https" {
		return nil, errors.New("the webhook must be an http:// or https:// URL")
	}
	w := &Webhook{config: config, http: &http.Client{
		Timeout: deliveryTimeout,
		// A redirect would carry the headers and the signed body to another address.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if config.Secret != "" {
		if w.signer, err = standardwebhooks.NewWebhook(config.Secret); err != nil {
			return nil, errors.New("the webhook secret must be whsec_ and then base64; make one with: echo whsec_$(openssl rand -base64 32)")
		}
	}
	return w, nil
}

// Handle posts the run, and again after the wait that a Retry-After asks for.
func (w *Webhook) Handle(ctx context.Context, run *events.Run) error {
	body, contentType, err := w.body(run)
	if err != nil {
		return err
	}
	for delivery := 1; ; delivery++ {
		after, err := w.deliver(ctx, run.ID, contentType, body)
		if after == 0 {
			return err
		}
		// The last wait is kept too, since the next attempt follows at once.
		if retry.Sleep(ctx, after) != nil {
			return err
		}
		if delivery == maxDeliveries {
			return fmt.Errorf("%w, up to the limit of %d posts in one attempt", err, maxDeliveries)
		}
	}
}

func (w *Webhook) body(run *events.Run) (body []byte, contentType string, err error) {
	if w.config.Template != nil {
		body, err = w.config.Template.Render(run)
		return body, "application/json", err
	}
	body, err = json.Marshal(struct {
		SpecVersion     string      `json:"specversion"`
		ID              string      `json:"id"`
		Source          string      `json:"source"`
		Type            string      `json:"type"`
		Subject         string      `json:"subject"`
		Time            time.Time   `json:"time,omitzero"`
		DataContentType string      `json:"datacontenttype"`
		Data            *events.Run `json:"data"`
	}{"1.0", run.ID, "/partledger/triggers/" + run.Trigger, "partledger.run", run.Trigger, run.Updated, "application/json", run}, json.Deterministic(true))
	return body, "application/cloudevents+json", err
}

// deliver posts once. after is the wait that a refusal asked for, if any.
func (w *Webhook) deliver(ctx context.Context, id, contentType string, body []byte) (after time.Duration, err error) {
	request, err := w.request(ctx, id, contentType, body)
	if err != nil {
		return 0, err
	}
	sent := time.Now()
	response, err := w.http.Do(request)
	if err != nil {
		w.config.Logger.Warn("webhook unreachable", "run", id, "error", errors.Unwrap(err))
		if time.Since(sent) >= deliveryTimeout {
			return 0, errors.New("the webhook did not answer within the limit of a minute")
		}
		return 0, errors.New("the webhook did not answer; the worker's log has the cause")
	}
	defer func() { _ = response.Body.Close() }()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 2048)) // the status is the result
	status := response.StatusCode
	if status/100 == 2 || slices.Contains(w.config.Accept, status) {
		return 0, nil
	}
	w.config.Logger.Warn("webhook refused", "run", id, "status", status, "answer", string(answer))
	err = fmt.Errorf("the webhook answered %d %s", status, http.StatusText(status))
	if status/100 == 3 {
		return 0, fmt.Errorf("%w; redirects are not followed, so give the final URL", err)
	}
	return retry.After(response.Header), err
}

func (w *Webhook) request(ctx context.Context, id, contentType string, body []byte) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.config.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	now := time.Now()
	request.Header.Set("Content-Type", contentType)
	maps.Copy(request.Header, w.config.Header)
	request.Header.Set(standardwebhooks.HeaderWebhookID, id)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	if w.signer == nil {
		return request, nil
	}
	signature, err := w.signer.Sign(id, now, body)
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return request, err
}
