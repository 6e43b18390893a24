# The tests start servers of their own (internal/testing/pgtest), since some crash them.
# So the package is kept from making a cluster that would stay running.
if ! compgen -G '/usr/lib/postgresql/*/bin/pg_ctl' >/dev/null && ! command -v pg_ctl >/dev/null; then
	need_debian pg_createcluster postgresql-common
	echo 'create_main_cluster = false' | as_root tee -a /etc/postgresql-common/createcluster.conf >/dev/null
	need_debian pg_ctl postgresql
fi
need_debian /usr/sbin/pgbouncer pgbouncer
# The test of a full disk limits the size of a running daemon's files.
need_debian prlimit util-linux
