package tokens

import (
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/yarn-authzd/authzd/internal/daemon/statedir"
)

const (
	firstName = "first"
	maxTokens = 10_000
)

// FirstFile is where the first token of a state folder is kept.
func FirstFile(dir string) string { return filepath.Join(dir, "token") }

// EnsureFirst makes a token with every role and writes its secret to FirstFile,
// once in the life of a state folder.
func (s *Store) EnsureFirst() (created bool, err error) {
	if f, err := readFile(s.path); err != nil || f.find(firstName) != nil {
		return false, err
	}
	secret := newSecret()
	if err := statedir.WriteFile(FirstFile(s.dir), []byte(secret+"\n")); err != nil {
		return false, err
	}
	_, err = s.add(firstName, []Role{Host, Auditor, Admin}, Limits{}, secret, "")
	return err == nil, err
}

// Create makes a token, and returns the one copy of its secret.
func (s *Store) Create(name string, roles []Role, by string) (token Token, secret string, err error) {
	return s.CreateLimited(name, roles, Limits{}, by)
}

// CreateLimited is Create for a token that expires, or that sees only some queues.
func (s *Store) CreateLimited(name string, roles []Role, limits Limits, by string) (token Token, secret string, err error) {
	if name == firstName {
		return Token{}, "", fmt.Errorf("token %q: %w by the one that the daemon makes", name, ErrTaken)
	}
	secret = newSecret()
	if token, err = s.add(name, roles, limits, secret, by); err != nil {
		return Token{}, "", err
	}
	return token, secret, nil
}

func (s *Store) add(name string, roles []Role, limits Limits, secret, by string) (Token, error) {
	token := Token{Name: name, Roles: slices.Compact(slices.Sorted(slices.Values(roles))), Created: now(), Limits: limits}
	if err := token.validate(); err != nil {
		return token, err
	}
	return token, s.change(func(f *file) error {
		if f.find(name) != nil {
			return fmt.Errorf("token %q: %w, and stays so once revoked, because the audit log names tokens", name, ErrTaken)
		}
		if len(f.Tokens) >= maxTokens {
			return fmt.Errorf("%w: there are %d already, which is the limit", ErrInvalid, maxTokens)
		}
		f.Tokens = append(f.Tokens, stored{token, hashOf(secret)})
		f.note(by, "created token %s with the roles %v%s", name, token.Roles, limits.describe())
		return nil
	})
}

// Revoke ends a token, also on a full disk. To revoke it again changes nothing.
func (s *Store) Revoke(name, by string) error {
	found := false
	err := s.change(func(f *file) error {
		token := f.find(name)
		found = token != nil
		if !found {
			return fmt.Errorf("%.64q: %w", Redact(name), ErrNotFound)
		}
		f.revoke(token, Change{ID: rand.Text(), Time: now(), By: by})
		return nil
	})
	if err == nil || !found {
		return err
	}
	if markErr := s.markRevoked(name, by); markErr != nil {
		return errors.Join(err, markErr)
	}
	time.Sleep(freshFor)
	return nil
}

func (f *file) revoke(token *stored, change Change) {
	if token.Revoked.IsZero() {
		token.Revoked = change.Time
		change.Message = "revoked token " + token.Name
		f.Unrecorded = append(f.Unrecorded, change)
	}
}

func (s *Store) change(change func(*file) error) error {
	if err := s.update(change); err != nil {
		return err
	}
	time.Sleep(freshFor)
	return nil
}

func (f *file) note(by, format string, args ...any) {
	f.Unrecorded = append(f.Unrecorded, Change{rand.Text(), now(), by, fmt.Sprintf(format, args...)})
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// Deliver hands record the changes that it has not yet taken. After a crash it
// may be handed one again, with the same ID.
func (s *Store) Deliver(record func([]Change) error) error {
	now := s.current()
	if now.err != nil || len(now.file.Unrecorded) == 0 {
		return now.err
	}
	if err := record(now.file.Unrecorded); err != nil {
		return err
	}
	return s.update(func(f *file) error {
		f.Unrecorded = slices.DeleteFunc(f.Unrecorded, func(c Change) bool {
			return slices.ContainsFunc(now.file.Unrecorded, func(taken Change) bool { return taken.ID == c.ID })
		})
		return nil
	})
}
