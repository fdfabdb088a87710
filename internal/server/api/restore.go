package api

import (
	"errors"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/backup"
	"github.com/partledger/partledger/internal/server/files"
)

func (s *Server) restoreRoutes() []Route {
	return []Route{
		{Pattern: "GET /v1/restore", Role: events.RoleAdmin, needsNATS: true, handle: getRestore},
		{Pattern: "POST /v1/restore/begin", Role: events.RoleAdmin, needsNATS: true, handle: beginRestore},
		{Pattern: "POST /v1/restore/load", Role: events.RoleAdmin, slots: s.quotas.transfers, needsNATS: true, handle: loadBackup},
		{Pattern: "POST /v1/restore/end", Role: events.RoleAdmin, Params: []string{"abandon"}, needsNATS: true, handle: endRestore},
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
	ctx, cancel := c.waitContext()
	defer cancel()
	from, err := backup.NewReader(upload{c.request.Body})
	if err == nil {
		err = c.server.Ledger.Load(ctx, from, func(file events.File, content io.Reader) error {
			_, err := c.server.Files.Put(ctx, files.Upload{Digest: file.Digest, Restored: true}, content)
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
