package api

import (
	"bytes"
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/yarn-authzd/authzd/internal/audit"
	"github.com/yarn-authzd/authzd/internal/audit/query"
	"github.com/yarn-authzd/authzd/internal/audit/verify"
)

// The size of a page of records.
const (
	defaultPage  = 100
	maxPage      = 10_000
	maxPageBytes = 8 << 20
)

func pageParams(own string) []string {
	names := []string{own, "cursor", "limit"}
	for _, param := range audit.Params() {
		names = append(names, param.Name)
	}
	return names
}

// page visits the records that the call's parameters ask for.
func (s *Server) page(c *call, newestFirst bool, limit int, visit func(*audit.Record) error) (result query.Result, err error) {
	q := query.Query{NewestFirst: newestFirst, Cursor: c.query.Get("cursor"), Limit: limit, MaxBytes: maxPageBytes}
	if q.Filter, err = audit.ParseFilter(c.query.Get, time.Now()); err != nil {
		return result, badRequest(err)
	}
	q.Within = c.within
	if c.query.Has("limit") {
		if q.Limit, err = strconv.Atoi(c.query.Get("limit")); err != nil || q.Limit < 1 || q.Limit > maxPage {
			return result, refuse(http.StatusBadRequest, "limit must be a number from 1 to %d", maxPage)
		}
	}
	result, err = s.options.Log.Reader().Scan(c.ctx, q, visit)
	return result, auditError(err)
}

func (s *Server) listRecords(c *call) error {
	order := cmp.Or(c.query.Get("order"), "newest")
	if order != "newest" && order != "oldest" {
		return refuse(http.StatusBadRequest, "order must be newest or oldest")
	}
	var records []jsontext.Value
	result, err := s.page(c, order == "newest", defaultPage, func(r *audit.Record) error {
		records = append(records, r.AppendJSON(nil))
		return nil
	})
	if err != nil {
		return err
	}
	return c.reply(map[string]any{"records": records, "next": result.Next, "more": result.More, "missed": result.Missed})
}

func (s *Server) exportRecords(c *call) error {
	var body bytes.Buffer
	format := cmp.Or(c.query.Get("format"), "jsonl")
	contentType := audit.ContentTypes[format]
	if contentType == "" {
		return refuse(http.StatusBadRequest, "format must be ocsf, jsonl or csv")
	}
	exporter, err := audit.NewExporter(&body, format, c.query.Get("cursor") != "")
	if err != nil {
		return err
	}
	// A page of nothing but earlier exports is not recorded, or a feed would never come to rest.
	var taken int64
	result, err := s.page(c, false, maxPage, func(r *audit.Record) error {
		if r.Kind != audit.Export {
			taken++
		}
		return exporter.Write(r)
	})
	if err := cmp.Or(err, exporter.Flush()); err != nil {
		return err
	}
	if taken > 0 {
		record := audit.NewExport(c.r.URL.RequestURI(), c.r.RemoteAddr)
		record.Counts = map[string]int64{"records": taken}
		if err := s.options.Log.Append(c.ctx, record); err != nil {
			return refuse(http.StatusServiceUnavailable, "an export is recorded before it is sent, and the audit log can't be written")
		}
	}
	c.w.Header().Set("Authzd-Next", result.Next)
	c.w.Header().Set("Authzd-More", strconv.FormatBool(result.More))
	c.w.Header().Set("Authzd-Missed", strconv.FormatInt(result.Missed, 10))
	return c.send(contentType, body.Bytes())
}

func (s *Server) showRecord(c *call) error {
	record, err := s.options.Log.Reader().GetWithin(c.ctx, c.r.PathValue("id"), c.within)
	if err != nil {
		return auditError(err)
	}
	return c.send(jsonType, append(record.AppendJSON(nil), '\n'))
}

func (s *Server) checkpoint(c *call) error {
	checkpoint, err := verify.NewCheckpoint(c.ctx, s.options.Log.Reader())
	if err != nil {
		return err
	}
	return c.reply(checkpoint)
}

func (s *Server) revision(c *call) error {
	revision, err := s.options.Log.Reader().ExpandRevision(c.ctx, c.r.PathValue("revision"))
	if err != nil {
		return err
	}
	sources, err := s.options.Log.Reader().Sources(c.ctx, revision)
	if err != nil {
		return auditError(err)
	}
	return c.reply(map[string]any{"revision": revision, "sources": sources})
}

func auditError(err error) error {
	switch {
	case errors.Is(err, query.ErrNotFound):
		return refuse(http.StatusNotFound, "%v", err)
	case errors.Is(err, query.ErrBadCursor):
		return badRequest(err)
	default:
		return err
	}
}
