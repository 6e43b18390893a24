// Package yarnconfig writes the settings that connect Hadoop's ResourceManager
// to authzd through the adapter in yarn/.
package yarnconfig

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/yarn-authzd/authzd/internal/daemon/tokens"
)

const (
	schedulerKey  = "yarn.resourcemanager.scheduler.class"
	authorizerKey = "yarn.authorization-provider"
	adapter       = "io.github.yarnauthzd."
)

// The adapter's classes, when it enforces and in shadow mode.
const (
	Scheduler        = adapter + "enforce.AuthzdScheduler"
	Authorizer       = adapter + "enforce.AuthzdAuthorizer"
	ShadowScheduler  = adapter + "shadow.ShadowScheduler"
	ShadowAuthorizer = adapter + "shadow.ShadowAuthorizer"
)

// Where the manual has an operator put the daemon and the ResourceManager's token.
const (
	DefaultURL       = "http://127.0.0.1:8470"
	DefaultTokenFile = "/etc/hadoop/authzd.token"
)

// IsAdapter reports whether a class is one of the adapter's.
func IsAdapter(class string) bool { return strings.HasPrefix(class, adapter) }

// Launcher makes `yarn resourcemanager` start the adapter's subclass, after
// Hadoop's own script has set up all else for that command.
const Launcher = `# Start the ResourceManager through authzd's launcher.
function yarn_subcommand_resourcemanager {
  yarncmd_case resourcemanager "$@"
  HADOOP_CLASSNAME=` + adapter + `enforce.AuthzdResourceManager
}
`

// An Install is an operator's choices.
type Install struct {
	URL, TokenFile, CAFile, SpoolDir  string
	BreakGlassUsers, BreakGlassGroups []string
	Shadow, HideApplications          bool
	FormerAuthorizer                  string
}

// A Property is one setting of yarn-site.xml.
type Property struct{ Name, Value string }

// Properties returns what to set, or what the adapter would refuse at its start.
func (i Install) Properties() ([]Property, error) {
	if err := errors.Join(i.checkURL(), i.checkPaths(), i.checkMode(), i.checkNames()); err != nil {
		return nil, err
	}
	properties := []Property{
		{schedulerKey, Scheduler},
		{authorizerKey, Authorizer},
		{"yarn.acl.enable", "true"},
		{"authzd.spool-dir", i.SpoolDir},
		{"authzd.break-glass.acl", i.breakGlassACL()},
	}
	if i.HideApplications {
		properties = append(properties, Property{"yarn.webapp.filter-entity-list-by-user", "true"})
	}
	if i.Shadow {
		properties = []Property{
			{schedulerKey, ShadowScheduler},
			{authorizerKey, ShadowAuthorizer},
			{"authzd.shadow.authorizer", i.FormerAuthorizer},
		}
	}
	properties = append(properties,
		Property{"authzd.url", i.URL}, Property{"authzd.token-file", i.TokenFile}, Property{"authzd.tls.ca-file", i.CAFile})
	return slices.DeleteFunc(properties, func(p Property) bool { return p.Value == "" }), nil
}

func (i Install) breakGlassACL() string {
	users, groups := strings.Join(i.BreakGlassUsers, ","), strings.Join(i.BreakGlassGroups, ",")
	switch {
	case groups == "":
		return users
	case users == "":
		return ", " + groups // a leading space alone would not survive a cluster manager's form
	default:
		return users + " " + groups
	}
}

func (i Install) checkURL() error {
	u, err := url.Parse(i.URL)
	if err != nil || u.Host == "" || u.User != nil || (u.Scheme != "http" && u.Scheme != "https") {
		return errors.New("--url must look like http://127.0.0.1:8470 or https://authzd.example.com:8470")
	}
	switch {
	case !tokens.SafeToSend(u):
		return errors.New("--url must use https unless it is a loopback address, or the token would be sent unencrypted")
	case i.CAFile != "" && u.Scheme != "https":
		return errors.New("--ca-file needs an https --url")
	}
	return nil
}

func (i Install) checkPaths() error {
	check := func(flag, value string) error {
		if path.IsAbs(value) && !strings.ContainsFunc(value, unicode.IsControl) {
			return nil
		}
		return fmt.Errorf("%s must be an absolute path on the ResourceManager's machine, and is %q", flag, value)
	}
	err := errors.Join(check("--token-file", i.TokenFile), check("--spool-dir", i.SpoolDir))
	if i.CAFile != "" {
		err = errors.Join(err, check("--ca-file", i.CAFile))
	}
	return err
}

func (i Install) checkMode() error {
	switch {
	case i.FormerAuthorizer != "" && !i.Shadow:
		return errors.New("--former-authorizer needs --shadow: when authzd enforces, it replaces that authorizer")
	case i.Shadow && i.breakGlassACL() != "":
		return errors.New("shadow mode needs no break-glass admins, since it never waits for the daemon")
	case i.Shadow && i.HideApplications:
		return errors.New("--hide-applications would change what users see, and shadow mode changes nothing")
	default:
		return nil
	}
}

func (i Install) checkNames() error {
	for _, name := range slices.Concat(i.BreakGlassUsers, i.BreakGlassGroups) {
		if name == "" || name == "*" || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' }) {
			return fmt.Errorf("%q is not a valid break-glass user or group: name each one, without spaces", name)
		}
	}
	return nil
}
