package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"strconv"

	"github.com/yarn-authzd/authzd/internal/audit"
)

// FirstHash stands before the first record of every chain.
var FirstHash = hex.EncodeToString(make([]byte, sha256.Size))

// A Link is a place in a chain, with the hash of all that leads up to it.
type Link struct {
	Seq  int64
	Hash string
}

// A Row is a record as a store holds it.
type Row struct {
	Link
	Line []byte
}

// Seal makes an entry's body the record that follows previous.
func Seal(chain string, previous Link, body []byte) Row {
	seq := previous.Seq + 1
	line := make([]byte, 0, len(chain)+len(body)+48)
	line = append(line, `{"v":`...)
	line = strconv.AppendInt(line, audit.RecordVersion, 10)
	line = append(line, `,"chain":"`...)
	line = append(line, chain...)
	line = append(line, `","seq":`...)
	line = strconv.AppendInt(line, seq, 10)
	line = append(line, ',')
	line = append(line, body[1:]...)
	return Row{Link{seq, HashAfter(previous.Hash, line)}, line}
}

// Holds reports whether the row was sealed from body.
func (r Row) Holds(body []byte) bool {
	return bytes.HasSuffix(r.Line, body[1:])
}

// HashAfter takes the previous hash in hex, so that sha256sum can check an export.
func HashAfter(previous string, line []byte) string {
	hash := sha256.New()
	hash.Write([]byte(previous))
	hash.Write(line)
	var sum [sha256.Size]byte
	return hex.EncodeToString(hash.Sum(sum[:0]))
}

// Decode returns the record that the row holds.
func (r Row) Decode() (*audit.Record, error) {
	return audit.Decode(r.Line, r.Hash)
}
