package audit

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// RecordVersion is the version of the records that this authzd writes and reads.
const RecordVersion = 1

// firstHash stands before the first record of every chain.
var firstHash = hex.EncodeToString(make([]byte, sha256.Size))

// A link is a place in a chain, with the hash of all that leads up to it.
type link struct {
	seq  int64
	hash string
}

// A row is a record as a store holds it.
type row struct {
	link
	line []byte
}

// An entry is a record on its way to a store, not yet part of a chain.
type entry struct {
	record  *Record
	body    []byte // the record in JSON
	sources []byte // the JSON of a Reload's sources
	once    bool   // leave a receipt for the record's ID
}

func (e *entry) size() int { return len(e.body) + len(e.sources) }

// newEntry fills in what the record lacks and encodes it. This is most of a
// record's cost, so it is done by the caller's goroutine and not the writer's.
func newEntry(record Record) (entry, error) {
	record.Version, record.Chain, record.Seq, record.Hash = 0, "", 0, ""
	if record.ID == "" {
		record.ID = rand.Text()
	}
	if record.Time.IsZero() {
		record.Time = time.Now().Truncate(time.Millisecond)
	}
	record.Time = record.Time.UTC()
	body, err := json.Marshal(&record)
	if err == nil {
		return entry{record: &record, body: body}, nil
	}
	// A request that was refused for not being UTF-8 is recorded all the same.
	// It is read back, so that the index agrees with what is stored.
	if body, err = json.Marshal(&record, jsontext.AllowInvalidUTF8(true)); err != nil {
		return entry{}, fmt.Errorf("encoding an audit record: %w", err)
	}
	mended := new(Record)
	return entry{record: mended, body: body}, json.Unmarshal(body, mended)
}

// seal makes an entry's body the record that follows previous.
func seal(chain string, previous link, body []byte) row {
	seq := previous.seq + 1
	line := make([]byte, 0, len(chain)+len(body)+48)
	line = append(line, `{"v":`...)
	line = strconv.AppendInt(line, RecordVersion, 10)
	line = append(line, `,"chain":"`...)
	line = append(line, chain...)
	line = append(line, `","seq":`...)
	line = strconv.AppendInt(line, seq, 10)
	line = append(line, ',')
	line = append(line, body[1:]...)
	return row{link{seq, hashAfter(previous.hash, line)}, line}
}

// holds reports whether the row was sealed from body.
func (r row) holds(body []byte) bool {
	return bytes.HasSuffix(r.line, body[1:])
}

// hashAfter takes the previous hash in hex, so that sha256sum can check an export.
func hashAfter(previous string, line []byte) string {
	hash := sha256.New()
	hash.Write([]byte(previous))
	hash.Write(line)
	var sum [sha256.Size]byte
	return hex.EncodeToString(hash.Sum(sum[:0]))
}

func (r row) decode() (*Record, error) {
	record := &Record{line: r.line}
	if err := json.Unmarshal(r.line, record); err != nil {
		return nil, err
	}
	if record.Version != RecordVersion {
		return nil, fmt.Errorf("its format is version %d, and this authzd reads version %d", record.Version, RecordVersion)
	}
	record.Hash = r.hash
	return record, nil
}

// AppendJSON appends a record that was read from a Store, byte for byte as it
// was hashed, with its hash as a last member.
func (r *Record) AppendJSON(to []byte) []byte {
	to = append(to, bytes.TrimSuffix(r.line, []byte("}"))...)
	to = append(to, `,"hash":`...)
	to, _ = jsontext.AppendQuote(to, r.Hash) // it mends what is not UTF-8
	return append(to, '}')
}
