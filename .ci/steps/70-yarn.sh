# The adapter in real ResourceManagers. javac runs with -Xlint, and a warning fails.
# For every supported line: HADOOP_VERSIONS="3.3.6 3.4.1 3.5.0" .ci/run java yarn
for version in ${HADOOP_VERSIONS:-3.4.1}; do
	yarn/test --hadoop "$version"
done
yarn/demo
