package console

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/audit"
	"github.com/yarn-authzd/authzd/internal/audit/query"
	"github.com/yarn-authzd/authzd/internal/format/text"
	"github.com/yarn-authzd/authzd/internal/review/access"
	"github.com/yarn-authzd/authzd/internal/review/probe"
	"github.com/yarn-authzd/authzd/internal/review/whocan"
)

// The downloads have the rest.
const (
	maxQueuesReviewed = 100
	maxUnusedGrants   = 200
)

var reviewTypes = map[string]string{"html": "text/html; charset=utf-8", "csv": "text/csv; charset=utf-8", "json": "application/json"}

type reviewView struct {
	*access.Report
	Fields    []field
	Queues    few[*access.Section]
	Grants    few[access.Grant]
	HTML, CSV string
}

func (c *console) reviewPage(v *visit) error {
	format, queue, since := v.query.Get("format"), strings.TrimSpace(v.query.Get("queue")), cmp.Or(v.query.Get("since"), "90d")
	if format != "" && reviewTypes[format] == "" {
		return refuse(http.StatusBadRequest, "The format must be html, csv or json.")
	}
	options := access.Options{Time: time.Now().UTC().Truncate(time.Second), Within: v.within(), Log: c.Store}
	var err error
	options.Since, err = audit.ParseTime(inUTC(since), options.Time)
	if err != nil || options.Since.After(options.Time) {
		return refuse(http.StatusBadRequest, "“Uses since” must be a past time, a day such as 2026-01-05, or an age such as 90d.")
	}
	if queue != "" {
		top, err := v.findQueue(queue)
		if err != nil {
			return err
		}
		options.Within = audit.Subtrees{top.Path}
	}
	report, err := access.Run(v.ctx, v.policy, options)
	if err != nil {
		return err
	}
	if format != "" {
		return c.sendReview(v, report, format)
	}
	return v.show("review", "Access review", reviewView{
		Report: report, Queues: first(maxQueuesReviewed, report.Sections()), Grants: first(maxUnusedGrants, report.Unused),
		Fields: []field{{Name: "queue", Label: "Queue", Hint: "all", Value: queue}, {Name: "since", Label: "Uses since", Value: since}},
		HTML:   amend("/review", v.query, "format", "html"), CSV: amend("/review", v.query, "format", "csv"),
	})
}

func (c *console) sendReview(v *visit, report *access.Report, format string) error {
	if err := c.recordExport(v); err != nil {
		return err
	}
	v.attach(reviewTypes[format], "authzd-review-"+report.Time.Format("20060102")+"."+format)
	if access.Formats[format](report, &download{v: v, sessions: c.sessions}) != nil {
		panic(http.ErrAbortHandler) // or the browser would keep a part as if it were the whole
	}
	return nil
}

type personView struct {
	Fields []field
	entity.Subject
	// GroupsFrom is the record that gave the groups, where none were typed.
	GroupsFrom *audit.Record
	Grants     []grantView
	Notes      []string

	Records       []*audit.Record
	Newest, Older string
}

type grantView struct {
	whocan.Grant
	What string
}

func (c *console) personPage(v *visit) error {
	view := personView{Subject: entity.Subject{User: strings.TrimSpace(v.query.Get("user")), Groups: splitList(v.query.Get("group"))}}
	view.Fields = []field{
		{Name: "user", Label: "User", Value: view.User},
		{Name: "group", Label: "Groups", Hint: "as in their latest request", Value: v.query.Get("group")},
	}
	if view.User == "" {
		return v.show("person", "People", view)
	}
	if err := (&entity.Request{Subject: view.Subject}).Validate(); err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	filter := audit.Filter{User: view.User, Within: v.within()}
	records, result, err := c.Store.List(v.ctx, query.Query{Filter: filter, NewestFirst: true, Limit: recordsOnPage, MaxBytes: maxPageBytes})
	if err != nil {
		return err
	}
	view.Records = records
	if result.More {
		view.Older = address("/decisions", "user", view.User, "cursor", result.Next) + "#records"
	}
	own := slices.IndexFunc(records, func(r *audit.Record) bool { return r.Request.User == view.User && r.Request.Validate() == nil })
	if len(view.Groups) == 0 && own >= 0 {
		view.GroupsFrom, view.Groups = records[own], records[own].Request.Groups
	}
	for _, top := range v.tops() {
		reach, err := whocan.WhatCanIn(v.ctx, v.policy, view.Subject, time.Now(), top.Path)
		if err != nil {
			return err
		}
		view.Notes = reach.Notes
		for _, grant := range reach.Grants {
			view.Grants = append(view.Grants, grantView{grant, text.List(probe.Words(grant.Rights), "and")})
		}
	}
	return v.show("person", view.User+" · People", view)
}
