// Package review says what a policy does before it ships. It has only the
// benchmarks of the packages below it: lint, access, diff, replay and shadow,
// and what they share.
package review
