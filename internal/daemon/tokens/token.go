// Package tokens keeps the bearer tokens of a daemon, hashed, in its state
// folder. The daemon and the command line may both change them at any time.
package tokens

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"time"
)

// A Role is a set of things that a token may do. No role includes another.
type Role string

// The roles. Every token may read the daemon's status and metrics.
const (
	Host    Role = "host"    // ask for decisions
	Auditor Role = "auditor" // read the audit log
	Admin   Role = "admin"   // reload the policy, and manage tokens
	Monitor Role = "monitor" // nothing more
)

// Roles lists every role.
func Roles() []Role { return []Role{Host, Auditor, Admin, Monitor} }

// A Token is all that is known of a secret.
type Token struct {
	// Name is never used again, so that the audit log is unambiguous.
	Name    string    `json:"name"`
	Roles   []Role    `json:"roles"`
	Created time.Time `json:"created"`
	Revoked time.Time `json:"revoked,omitzero"`
}

// Has reports whether the token has a role.
func (t Token) Has(role Role) bool { return slices.Contains(t.Roles, role) }

// The errors that a caller can mend.
var (
	ErrInvalid  = errors.New("invalid token")
	ErrTaken    = errors.New("that name is taken")
	ErrNotFound = errors.New("there is no such token")
)

// secretPrefix lets scanners, and our own errors, tell a secret when they see one.
const secretPrefix = "authzd_"

func newSecret() string { return secretPrefix + rand.Text() + rand.Text() }

// hashOf needs no salt or stretching: a secret has 256 random bits.
func hashOf(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

var (
	validName  = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@-]{0,63}$`)
	likeSecret = regexp.MustCompile(secretPrefix + `[A-Z2-7]{20,}`)
)

// Redact hides each secret in a text, such as one typed where a name belongs.
func Redact(text string) string { return likeSecret.ReplaceAllString(text, secretPrefix+"…") }

// SafeToSend reports whether a token that is sent to the URL crosses no network
// in the clear.
func SafeToSend(to *url.URL) bool {
	return to.Scheme == "https" || to.Hostname() == "localhost" || net.ParseIP(to.Hostname()).IsLoopback()
}

func (t Token) validate() error {
	if !validName.MatchString(t.Name) || likeSecret.MatchString(t.Name) {
		return fmt.Errorf("%w: a name has up to 64 letters, digits and signs among . _ @ -, and is no secret", ErrInvalid)
	}
	if len(t.Roles) == 0 {
		return fmt.Errorf("%w: it needs at least one role of %v", ErrInvalid, Roles())
	}
	for _, role := range t.Roles {
		if !slices.Contains(Roles(), role) {
			return fmt.Errorf("%w: unknown role %.64q: want one of %v", ErrInvalid, role, Roles())
		}
	}
	return nil
}
