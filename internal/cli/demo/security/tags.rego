# Experiments give way to other work, and stay out of production.
package authzd.custom

max_priority contains 1 if "experiment" in input.application.tags

deny contains "experiments may not run in production" if {
	input.action in {"submit", "move"}
	startswith(input.queue, "root.prod.")
	"experiment" in input.application.tags
}
