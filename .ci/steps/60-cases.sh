# The worked cases, with the providers in process and as real plugin processes.
need_debian python3 python3
for mode in in-process process process-all; do
	echo "--providers $mode"
	../shared/run-cases "$AUTHZD" ../shared/cases/* -- --providers "$mode"
done
