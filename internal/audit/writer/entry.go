package writer

import (
	"context"

	"github.com/yarn-authzd/authzd/internal/audit"
)

// An entry is a record on its way to a store, not yet part of a chain.
type entry struct {
	record  *audit.Record
	body    []byte // the record in JSON
	sources []byte // the JSON of a Reload's sources
	once    bool   // leave a receipt for the record's ID
}

func (e *entry) size() int { return len(e.body) + len(e.sources) }

// newEntry encodes a record. This is most of a record's cost, so it is done by
// the caller's goroutine and not the writer's.
func newEntry(record audit.Record) (entry, error) {
	encoded, body, err := audit.Encode(record)
	return entry{record: encoded, body: body}, err
}

func newEntries(ctx context.Context, records []audit.Record) (entries []entry, err error) {
	entries = make([]entry, len(records))
	for i, record := range records {
		if record.Token == "" {
			record.Token = audit.Caller(ctx)
		}
		if entries[i], err = newEntry(record); err != nil {
			return nil, err
		}
	}
	return entries, nil
}
