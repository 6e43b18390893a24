package people

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-ldap/ldap/v3"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/daemon/tokens"
	"github.com/yarn-authzd/authzd/internal/format/settingsfile"
	"github.com/yarn-authzd/authzd/internal/format/text"
)

const (
	ldapTimeout  = 30 * time.Second
	ldapPageSize = 500

	defaultUserFilter  = "(|(objectClass=posixAccount)(objectClass=inetOrgPerson)(&(objectClass=user)(objectCategory=person)))"
	defaultGroupFilter = "(|(objectClass=posixGroup)(objectClass=groupOfNames)(objectClass=groupOfUniqueNames)(objectClass=group))"
)

type ldapSettings struct {
	url                           *url.URL
	tls                           *tls.Config
	startTLS                      bool
	bindDN, password, base        string
	userFilter, groupFilter       string
	userAttribute, groupAttribute string
	nested                        bool
}

// ReadLDAP reads everyone from the server that a settings file describes.
func ReadLDAP(path string) (*Directory, error) {
	s, err := readLDAPSettings(path)
	if err != nil {
		return nil, err
	}
	directory, err := s.read()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.url.Redacted(), err)
	}
	return directory, nil
}

func readLDAPSettings(path string) (*ldapSettings, error) {
	f, err := settingsfile.Open(path, "url", "ca", "bind-dn", "password-file", "base", "user-filter", "user-attribute", "group-filter", "group-attribute", "nested")
	if err != nil {
		return nil, err
	}
	nested := f.Get("nested").Bool()
	s := &ldapSettings{
		url: f.URL("url", "ldap", "ldaps"), bindDN: f.Get("bind-dn").Text(), password: f.Secret("password-file"), base: f.Need("base").Text(),
		userFilter: cmp.Or(f.Get("user-filter").Text(), defaultUserFilter), userAttribute: cmp.Or(f.Get("user-attribute").Text(), "uid"),
		groupFilter: cmp.Or(f.Get("group-filter").Text(), defaultGroupFilter), groupAttribute: cmp.Or(f.Get("group-attribute").Text(), "cn"),
		nested: nested.Value || !nested.Set,
	}
	s.tls = &tls.Config{ServerName: s.url.Hostname(), RootCAs: f.Authorities("ca")}
	s.startTLS = s.url.Scheme == "ldap" && (s.tls.RootCAs != nil || !tokens.SafeToSend(s.url))
	if (s.bindDN == "") != f.Get("password-file").Absent() {
		f.Errorf("bind-dn and password-file go together")
	}
	return s, f.Err()
}

func (s *ldapSettings) read() (*Directory, error) {
	conn, err := ldap.DialURL(s.url.String(), ldap.DialWithTLSConfig(s.tls), ldap.DialWithDialer(&net.Dialer{Timeout: ldapTimeout}))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	conn.SetTimeout(ldapTimeout)
	if s.startTLS {
		if err := conn.StartTLS(s.tls); err != nil {
			return nil, fmt.Errorf("starting TLS: %w", err)
		}
	}
	if s.bindDN != "" {
		if err := conn.Bind(s.bindDN, s.password); err != nil {
			return nil, fmt.Errorf("signing in as %s: %w", s.bindDN, err)
		}
	}
	users, err := s.search(conn, s.userFilter, s.userAttribute, "gidNumber", "memberOf")
	if err != nil {
		return nil, fmt.Errorf("searching for users: %w", err)
	}
	groups, err := s.search(conn, s.groupFilter, s.groupAttribute, "gidNumber", "memberOf", "member", "uniqueMember", "memberUid")
	if err != nil {
		return nil, fmt.Errorf("searching for groups: %w", err)
	}
	directory := s.join(users.Entries, groups.Entries)
	if len(directory.People) == 0 {
		return nil, errors.New("no user was found: check base, user-filter and user-attribute, and what bind-dn may read")
	}
	if len(groups.Entries) == 0 {
		directory.Notes = append(directory.Notes, "LDAP gave no group: check group-filter, and what bind-dn may read.")
	}
	if len(users.Referrals) > 0 {
		directory.Notes = append(directory.Notes, "LDAP referred to "+text.ListFirst(users.Referrals, 3)+", whose people were not read.")
	}
	return directory, nil
}

// search fails where the server cuts the result short, since a review would then leave people out.
func (s *ldapSettings) search(conn *ldap.Conn, filter string, attributes ...string) (*ldap.SearchResult, error) {
	request := ldap.NewSearchRequest(s.base, ldap.ScopeWholeSubtree, ldap.NeverDerefAliases, 0, 0, false, filter, attributes, nil)
	return conn.SearchWithPaging(request, ldapPageSize)
}

// memberships has the groups of each member's DN, of each memberUid and of each gidNumber.
type memberships struct {
	byDN, byName, byGID map[string][]*ldap.Entry
	groups              map[string]*ldap.Entry // by their own DN
}

func membershipsOf(groups []*ldap.Entry) *memberships {
	m := &memberships{map[string][]*ldap.Entry{}, map[string][]*ldap.Entry{}, map[string][]*ldap.Entry{}, map[string]*ldap.Entry{}}
	for _, group := range groups {
		values := group.GetEqualFoldAttributeValues
		m.groups[normalDN(group.DN)] = group
		for _, member := range slices.Concat(values("member"), values("uniqueMember")) {
			dn := normalDN(member)
			m.byDN[dn] = append(m.byDN[dn], group)
		}
		for _, name := range values("memberUid") {
			m.byName[name] = append(m.byName[name], group)
		}
		for _, gid := range values("gidNumber") {
			m.byGID[gid] = append(m.byGID[gid], group)
		}
	}
	return m
}

// above returns the groups that have an entry as a member. It heeds memberOf too,
// because Active Directory leaves the members of a large group out of its entry.
func (m *memberships) above(entry *ldap.Entry) []*ldap.Entry {
	groups := slices.Clone(m.byDN[normalDN(entry.DN)])
	for _, dn := range entry.GetEqualFoldAttributeValues("memberOf") {
		if group := m.groups[normalDN(dn)]; group != nil {
			groups = append(groups, group)
		}
	}
	return groups
}

func normalDN(dn string) string {
	if parsed, err := ldap.ParseDN(dn); err == nil {
		dn = parsed.String()
	}
	return strings.ToLower(dn)
}

func (s *ldapSettings) join(users, groups []*ldap.Entry) *Directory {
	m, byUser := membershipsOf(groups), map[string][]string{}
	parents := map[*ldap.Entry][]*ldap.Entry{}
	for _, group := range groups {
		if s.nested {
			parents[group] = m.above(group)
		}
	}
	var unnamed []string
	for _, user := range users {
		name := user.GetEqualFoldAttributeValue(s.userAttribute)
		primary := m.byGID[user.GetEqualFoldAttributeValue("gidNumber")]
		names := s.namesOf(primary, slices.Concat(m.byName[name], m.above(user)), parents)
		if (&entity.Request{Subject: entity.Subject{User: name, Groups: names}}).Validate() != nil {
			unnamed = append(unnamed, user.DN)
			continue
		}
		byUser[name] = append(byUser[name], names...)
	}
	directory := New(s.url.Redacted(), byUser)
	if len(unnamed) > 0 {
		directory.Notes = append(directory.Notes, fmt.Sprintf("These entries were left out, for lack of a valid %s or of valid group names: %s.", s.userAttribute, text.ListFirst(unnamed, 3)))
	}
	return directory
}

// namesOf returns the primary group, and then all that the groups lead to. Groups may form a cycle.
func (s *ldapSettings) namesOf(primary, others []*ldap.Entry, parents map[*ldap.Entry][]*ldap.Entry) []string {
	seen, names := map[*ldap.Entry]bool{}, map[string]bool{}
	for pending := slices.Concat(primary, others); len(pending) > 0; pending = pending[1:] {
		if group := pending[0]; !seen[group] {
			seen[group] = true
			names[group.GetEqualFoldAttributeValue(s.groupAttribute)] = true
			pending = append(pending, parents[group]...)
		}
	}
	if len(primary) == 0 {
		return slices.Sorted(maps.Keys(names))
	}
	first := primary[0].GetEqualFoldAttributeValue(s.groupAttribute)
	delete(names, first)
	return append([]string{first}, slices.Sorted(maps.Keys(names))...)
}
