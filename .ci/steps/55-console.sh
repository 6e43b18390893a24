# A million records would take too long to write under the race detector.
go test ./internal/daemon/console -run '^TestLargeLog$' -records 1000000
