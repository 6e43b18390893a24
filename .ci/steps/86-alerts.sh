# The alert rules, by Prometheus's own tool. Its package is unpacked, since installing it would start a server.
if [ ! -x .tools/prometheus/usr/bin/promtool ]; then
	mkdir -p .tools/prometheus
	as_root apt-get update -qq
	(cd .tools/prometheus && apt-get download -qq prometheus && dpkg-deb -x prometheus_*.deb .)
fi
.tools/prometheus/usr/bin/promtool check rules deploy/monitoring/alerts.yaml
.tools/prometheus/usr/bin/promtool test rules deploy/monitoring/alerts_test.yaml
