package audit

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/format/text"
)

// A Filter selects the records that match all of its fields that are set.
type Filter struct {
	ID   string
	Kind Kind
	// User matches the caller, and the service that acted for one.
	User  string
	Group string
	// Queue matches a queue that was asked for, judged or moved from: by its
	// short name, its full path, or the full path of a queue above it.
	Queue       string
	Application string
	Action      entity.Action
	Verdict     entity.Verdict
	Code        entity.Code
	// Differs selects the Shadow records in which authzd and the host disagree.
	Differs bool
	// Since is the first moment that matches, and Until the first that doesn't.
	Since, Until time.Time
}

// Validate refuses a value that no record could have, lest a typing mistake
// pass for an empty log.
func (f *Filter) Validate() error {
	if !f.Since.IsZero() && !f.Until.IsZero() && !f.Since.Before(f.Until) {
		return fmt.Errorf("since (%s) must be before until (%s)", f.Since.Format(time.RFC3339), f.Until.Format(time.RFC3339))
	}
	// A host's events may have codes of its own, so only a near miss is refused.
	var codes []string
	for _, code := range entity.Codes() {
		codes = append(codes, string(code))
	}
	if code := string(f.Code); code != "" && !slices.Contains(codes, code) && text.Closest(code, codes) != "" {
		return fmt.Errorf("unknown code %.64q%s", code, text.DidYouMean(code, codes))
	}
	return errors.Join(
		oneOf("kind", f.Kind, Kinds()),
		oneOf("action", f.Action, entity.Actions()),
		oneOf("verdict", f.Verdict, []entity.Verdict{entity.Allowed, entity.Adjusted, entity.Denied}))
}

func oneOf[T ~string](name string, value T, known []T) error {
	if value == "" || slices.Contains(known, value) {
		return nil
	}
	return fmt.Errorf("unknown %s %.64q: want one of %v", name, value, known)
}

// A Term is one thing that a record can be found by.
type Term struct {
	Field byte
	Value string
}

// The fields of terms. Their values are part of the stored index.
const (
	byID          = 'i'
	byKind        = 'k'
	byUser        = 'u'
	byGroup       = 'g'
	byQueue       = 'q'
	byApplication = 'p'
	byAction      = 'a'
	byVerdict     = 'v'
	byCode        = 'c'
	byDifference  = 'd'
)

// Terms returns the terms that a record must have to match, the rarest first.
func (f *Filter) Terms() []Term {
	terms := []Term{
		{byID, f.ID}, {byApplication, f.Application}, {byUser, f.User}, {byGroup, f.Group}, {byQueue, f.Queue},
		{byCode, string(f.Code)}, {byAction, string(f.Action)}, {byVerdict, string(f.Verdict)}, {byKind, string(f.Kind)},
	}
	if f.Differs {
		terms = append(terms, Term{byDifference, "any"})
	}
	return slices.DeleteFunc(terms, func(t Term) bool { return t.Value == "" })
}

// AppendTerms defines both what is indexed and what a filter matches. A change
// to it needs a migration that drops the index.
func (r *Record) AppendTerms(terms []Term) []Term {
	add := func(field byte, value string) {
		if value != "" {
			terms = append(terms, Term{field, value})
		}
	}
	addQueue := func(path string) {
		add(byQueue, path[strings.LastIndexByte(path, '.')+1:])
		for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], '.') {
			// Only an invalid request has a longer path, and to hash each
			// beginning of it would hold up every commit.
			if end <= entity.MaxNameBytes {
				add(byQueue, path[:end])
			}
		}
	}
	add(byID, r.ID)
	add(byKind, string(r.Kind))
	add(byVerdict, string(r.Verdict))
	if len(r.Differences) > 0 {
		add(byDifference, "any")
	}
	if request := r.Request; request != nil {
		add(byAction, string(request.Action))
		add(byUser, request.User)
		add(byUser, request.RealUser)
		add(byApplication, request.Application.ID)
		addQueue(request.Queue)
		addQueue(request.Application.Queue)
		for _, group := range request.Groups {
			add(byGroup, group)
		}
	}
	if decision := r.Decision; decision != nil {
		addQueue(decision.Queue)
		for _, reason := range decision.Reasons {
			add(byCode, string(reason.Code))
		}
	}
	return terms
}

// Matcher returns the filter as a test, for use by one goroutine.
func (f *Filter) Matcher() func(*Record) bool {
	wanted := f.Terms()
	var present []Term
	return func(r *Record) bool {
		if !f.Since.IsZero() && r.Time.Before(f.Since) || !f.Until.IsZero() && !r.Time.Before(f.Until) {
			return false
		}
		if len(wanted) == 0 {
			return true
		}
		present = r.AppendTerms(present[:0])
		return !slices.ContainsFunc(wanted, func(t Term) bool { return !slices.Contains(present, t) })
	}
}

// Prefilter returns a test of a stored line that costs far less than decoding it,
// and passes every line that matches.
func (f *Filter) Prefilter() func(line []byte) bool {
	var needles [][]byte
	for _, t := range f.Terms() {
		quoted, err := jsontext.AppendQuote(nil, t.Value)
		// A character that is escaped today is not in the first release's records.
		if err == nil && t.Field != byDifference && bytes.Equal(quoted, text.PrintableJSON(quoted)) {
			needles = append(needles, quoted[1:len(quoted)-1])
		}
	}
	return func(line []byte) bool {
		return !slices.ContainsFunc(needles, func(needle []byte) bool { return !bytes.Contains(line, needle) })
	}
}

// Tallied reports whether the index's tallies can sum up the filter: it is on
// no more than kind, verdict, difference and time.
func (f *Filter) Tallied() bool {
	return *f == Filter{Kind: f.Kind, Verdict: f.Verdict, Differs: f.Differs, Since: f.Since, Until: f.Until}
}
