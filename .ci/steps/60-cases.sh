# The worked cases and those of past faults, with the providers in process and as real plugin processes.
need_debian python3 python3
for mode in in-process process process-all; do
	echo "--providers $mode"
	../shared/run-cases "$AUTHZD" ../shared/cases/* ../shared/faults/* -- --providers "$mode"
done
