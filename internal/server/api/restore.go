package api

import (
	"errors"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/backup"
)

func (s *Server) restoreRoutes() []Route {
	return []Route{
		{"GET /v1/restore", Admin, nil, live(getRestore)},
		{"POST /v1/restore/begin", Admin, nil, live(beginRestore)},
		{"POST /v1/restore/load", Admin, nil, live(loadBackup)},
		{"POST /v1/restore/end", Admin, []string{"abandon"}, live(endRestore)},
	}
}

func getRestore(c *call) error {
	status, err := c.server.Ledger.RestoreStatus(c.ctx())
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, status)
}

func beginRestore(c *call) error {
	body, err := c.body(events.MaxRequestBytes)
	if err != nil {
		return err
	}
	var restore events.Restore
	if err := json.Unmarshal(body, &restore, json.RejectUnknownMembers(true)); err != nil {
		return events.Malformed("restore: the body is not {head, target}: %v", err)
	}
	if err := c.server.Ledger.BeginRestore(c.ctx(), restore); err != nil {
		return err
	}
	return getRestore(c)
}

func loadBackup(c *call) error {
	ctx, cancel := c.patient()
	defer cancel()
	from, err := backup.NewReader(upload{c.request.Body})
	if err == nil {
		err = c.server.Ledger.Load(ctx, from, func(file events.File, content io.Reader) error {
			_, err := c.server.Files.Put(ctx, file.Digest, content)
			return err
		})
	}
	if errors.Is(err, backup.ErrDamaged) {
		return events.Malformed("%v", err)
	}
	if err != nil {
		return err
	}
	return getRestore(c)
}

func endRestore(c *call) error {
	abandon, err := c.flag("abandon")
	if err != nil {
		return err
	}
	if err := c.server.Ledger.EndRestore(c.ctx(), abandon); err != nil {
		return err
	}
	return getRestore(c)
}
