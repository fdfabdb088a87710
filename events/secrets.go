package events

import (
	"fmt"

	"github.com/partledger/partledger/events/redact"
)

// secretGuard is a request with text that could carry a secret into the log.
// [Check] calls it. Text that people read is masked. Data that programs read
// back is refused, because a mask would break them silently.
type secretGuard interface{ keepSecretsOut() error }

func (p *Publish) keepSecretsOut() error {
	const advice = "which would stay in the log for every reader; leave it out, and give readers their own credentials"
	if what := redact.Credential(p.URI); what != "" {
		return fmt.Errorf("uri: it holds %s, %s", what, advice)
	}
	for name, value := range p.Attrs {
		if what := redact.Credential(value); what != "" {
			return fmt.Errorf("attrs: %.40q holds %s, %s", name, what, advice)
		}
	}
	p.Description = redact.Text(p.Description)
	return nil
}

func (d *Declare) keepSecretsOut() error {
	for _, text := range []*string{d.Description, d.Owner} {
		if text != nil {
			*text = redact.Text(*text)
		}
	}
	return nil
}

func (d *Delete) keepSecretsOut() error {
	d.Reason = redact.Text(d.Reason)
	return nil
}

func (f *RunFinish) keepSecretsOut() error {
	f.Error = redact.Shorten(f.Error, MaxRunErrorBytes)
	return nil
}

func (r *RunRelease) keepSecretsOut() error {
	r.Reason = redact.Shorten(r.Reason, MaxRunErrorBytes)
	return nil
}

func (h *RunHandover) keepSecretsOut() error {
	if what := redact.Credential(h.URL); what != "" {
		return fmt.Errorf("url: it holds %s, which would stay in the log for every reader; leave it out", what)
	}
	return nil
}

func (t *TriggerSet) keepSecretsOut() error {
	if what := redact.Credential(t.Revision); what != "" {
		return fmt.Errorf("revision: it holds %s, which would stay in the log for every reader; leave it out", what)
	}
	return nil
}
