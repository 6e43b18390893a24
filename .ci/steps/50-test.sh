# The README's test command. The comparisons with a live ResourceManager need more than the default ten minutes.
go test -timeout 45m ./...

# The race detector makes OPA ten times slower, so it skips the long property tests and the browser. It
# runs the slow tests only where concurrency is their subject: outages, kills and reloads under load.
concurrent=(./internal/audit ./internal/daemon ./internal/daemon/reload)
mapfile -t others < <(go list ./... | grep -vxFf <(go list "${concurrent[@]}"))
go test -race -short -timeout 45m "${others[@]}"
# Runaway rules are tested in a daemon process, which the detector does not see.
go test -race -timeout 45m -skip 'Runaway|PolicyUnderTest|WorkersComeWithRego' "${concurrent[@]}"
