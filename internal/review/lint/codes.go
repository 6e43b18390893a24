package lint

import "slices"

// Code is the stable name of a kind of Finding. docs/lint.md explains each.
type Code string

// The codes.
const (
	OpenParent            Code = "open-parent"
	OpenAdminister        Code = "open-administer"
	OpenAdmins            Code = "open-admins"
	ACLsOff               Code = "acls-off"
	EmptyACL              Code = "empty-acl"
	GroupAsUser           Code = "group-as-user"
	SpaceAfterComma       Code = "space-after-comma"
	MissingComma          Code = "missing-comma"
	IndentedACL           Code = "indented-acl"
	InvisibleCharacter    Code = "invisible-character"
	StarInList            Code = "star-in-list"
	UnexpandedVariable    Code = "unexpanded-variable"
	UnknownKey            Code = "unknown-key"
	UnknownQueue          Code = "unknown-queue"
	IgnoredKey            Code = "ignored-key"
	DuplicateKey          Code = "duplicate-key"
	PrioritiesOff         Code = "priorities-off"
	PriorityAboveMaximum  Code = "priority-above-maximum"
	PriorityWithoutAccess Code = "priority-without-access"
	RedundantPriority     Code = "redundant-priority"
	LostDefaultLifetime   Code = "lost-default-lifetime"
	UnreachableMapping    Code = "unreachable-mapping"
	BadMappingTarget      Code = "bad-mapping-target"
	NoDefaultQueue        Code = "no-default-queue"
	LapsedRule            Code = "lapsed-rule"
)

// Severity says how much a finding matters, in SARIF's words.
type Severity string

// The severities.
const (
	Error   Severity = "error"   // lets in people whom the policy seems to keep out
	Warning Severity = "warning" // does something other than it seems to
	Note    Severity = "note"    // does no harm, or may be meant
)

// A Rule describes the findings with one code.
type Rule struct {
	Code     Code
	Severity Severity
	Summary  string
}

var rules = []Rule{
	{OpenParent, Error, "An open submit ACL makes those below it void"},
	{OpenAdminister, Error, "An open administer ACL makes other ACLs void"},
	{OpenAdmins, Error, "Everyone is a cluster admin"},
	{ACLsOff, Error, "Hadoop is told to check no ACLs"},
	{EmptyACL, Error, "An empty value is ignored, and does not mean nobody"},
	{GroupAsUser, Warning, "A group is written where users stand"},
	{SpaceAfterComma, Warning, "A space after a comma turns users into groups"},
	{MissingComma, Warning, "Names with no comma between them are one name"},
	{IndentedACL, Warning, "Indentation turns users into groups"},
	{InvisibleCharacter, Warning, "A value has a character that can't be seen"},
	{StarInList, Warning, "A star in a list is a name, and not everyone"},
	{UnexpandedVariable, Warning, "A variable in an ACL is taken as a name"},
	{UnknownKey, Warning, "A key is misspelt, or no longer read"},
	{UnknownQueue, Warning, "A key is for a queue that does not exist"},
	{IgnoredKey, Warning, "A key has no effect where it stands"},
	{DuplicateKey, Warning, "A file gives a key two values"},
	{PrioritiesOff, Warning, "The cluster's highest priority is 0"},
	{PriorityAboveMaximum, Warning, "A priority is above the cluster's highest"},
	{PriorityWithoutAccess, Warning, "A priority entry is for someone whom no queue ACL names"},
	{RedundantPriority, Note, "Another entry makes a priority entry pointless"},
	{LostDefaultLifetime, Warning, "A default lifetime does not reach a leaf"},
	{UnreachableMapping, Warning, "A placement rule can never match"},
	{BadMappingTarget, Warning, "A placement rule's target is a parent, missing or ambiguous"},
	{NoDefaultQueue, Note, "A submission that names no queue is refused"},
	{LapsedRule, Note, "A rule has lapsed"},
}

// Rules lists every kind of finding.
func Rules() []Rule { return slices.Clone(rules) }

func (c Code) rule() Rule {
	for _, rule := range rules {
		if rule.Code == c {
			return rule
		}
	}
	return Rule{}
}
