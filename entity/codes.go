package entity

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
