// Package rangerdiff holds authzd to the verdicts of Apache Ranger's own engine,
// on seeded random policies. It has only tests.
//
// They use a recording, so they need no Java. With AUTHZD_TEST_RANGER set to the
// path of yarn/ranger/run they ask the real engine too, and -record then writes
// the recording anew.
package rangerdiff
