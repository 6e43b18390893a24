package entity

// Code is the stable name of a kind of Reason. docs/decisions.md lists them all.
type Code string

// The queue that a request lands in.
const (
	Placed           Code = "placed"
	PlacementRefused Code = "placement_refused"
	QueueUnknown     Code = "queue_unknown"
	QueueAmbiguous   Code = "queue_ambiguous"
	QueueNotLeaf     Code = "queue_not_leaf"
	QueueStopped     Code = "queue_stopped"
)

// Access.
const (
	QueueACLGranted       Code = "queue_acl_granted"
	QueueACLDenied        Code = "queue_acl_denied"
	AdminGranted          Code = "admin_granted"
	AdminDenied           Code = "admin_denied"
	OwnerGranted          Code = "owner_granted"
	ApplicationACLGranted Code = "application_acl_granted"
	ApplicationDenied     Code = "application_denied"
	ExplicitlyDenied      Code = "explicitly_denied"
)

// Priority.
const (
	PriorityGranted   Code = "priority_granted"
	PriorityDefaulted Code = "priority_defaulted"
	PriorityCapped    Code = "priority_capped"
	PriorityLowered   Code = "priority_lowered"
	PriorityDenied    Code = "priority_denied"
)

// Lifetime.
const (
	LifetimeDefaulted Code = "lifetime_defaulted"
	LifetimeCut       Code = "lifetime_cut"
	LifetimeInPast    Code = "lifetime_in_past"
	LifetimeExceeded  Code = "lifetime_exceeded"
)

// Custom Rego, and third parties' providers.
const (
	CustomGranted    Code = "custom_granted"
	CustomDenied     Code = "custom_denied"
	CustomCapped     Code = "custom_capped"
	ProviderDenied   Code = "provider_denied"
	ProviderNarrowed Code = "provider_narrowed"
)

// Failures, each of which refuses.
const (
	InvalidRequest Code = "invalid_request"
	PolicyError    Code = "policy_error"
	ProviderError  Code = "provider_error"
	AuditError     Code = "audit_error"
)

// Codes lists every code.
func Codes() []Code {
	return []Code{
		Placed, PlacementRefused, QueueUnknown, QueueAmbiguous, QueueNotLeaf, QueueStopped,
		QueueACLGranted, QueueACLDenied, AdminGranted, AdminDenied, OwnerGranted,
		ApplicationACLGranted, ApplicationDenied, ExplicitlyDenied,
		PriorityGranted, PriorityDefaulted, PriorityCapped, PriorityLowered, PriorityDenied,
		LifetimeDefaulted, LifetimeCut, LifetimeInPast, LifetimeExceeded,
		CustomGranted, CustomDenied, CustomCapped, ProviderDenied, ProviderNarrowed,
		InvalidRequest, PolicyError, ProviderError, AuditError,
	}
}

// Adjusts reports whether the code says that less was granted than asked for.
func (c Code) Adjusts() bool {
	return c == PriorityCapped || c == PriorityLowered || c == LifetimeCut || c == CustomCapped || c == ProviderNarrowed
}
