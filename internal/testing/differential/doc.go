// Package differential holds authzd to the answers of Hadoop's own
// ResourceManager. It has only tests.
//
// With Go alone, they replay a recording of a stock ResourceManager's answers to
// generated configurations, and to generated folders that try how files are
// loaded. With AUTHZD_TEST_ORACLE naming yarn/oracle, they ask
// a real one: about the same configurations, the worked cases and the corpus.
// Then -seed tries other configurations, and -update writes the recording anew.
package differential
