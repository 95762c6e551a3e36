"""The servers. Each listens on loopback or a private socket, and contacts only its backend."""

import getpass
import os
from functools import partial
from glob import glob

from ..caches import Memcached, Redis
from ..databases import MariaDB, PostgreSQL
from ..sphinx import Searchd
from ..web import Groonga, Jvm, Nginx, Node
from . import visits
from .driver import Service, described, unmonitored

USER = getpass.getuser()
UNPRIVILEGED = "nobody" if os.geteuid() == 0 else USER
ORIGIN = unmonitored(Nginx)
PAGES = {f"echo/{number}": str(number) for number in range(visits.KEYS)}
JETTY = ":".join(
    f"/usr/share/java/{jar}.jar"
    for jar in ("jetty9-server", "jetty9-http", "jetty9-io", "jetty9-util", "servlet-api")
)
PHP_FPM_PROGRAM = max(glob("/usr/sbin/php-fpm*"), default="php-fpm")
H2 = "java -Xmx128m -Dh2.bindAddress=127.0.0.1 -cp /usr/share/java/h2.jar"
H2_PASSWORD = os.urandom(12).hex()

APACHE = """
ServerRoot $folder
ServerName localhost
Listen 127.0.0.1:$port
LoadModule mpm_event_module /usr/lib/apache2/modules/mod_mpm_event.so
LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
User nobody
Group nogroup
DefaultRuntimeDir $folder
DocumentRoot $folder
PidFile pid
ErrorLog errors
"""
LIGHTTPD = """
server.bind = "127.0.0.1"
server.port = $port
server.document-root = "$folder"
server.modules = ("mod_accesslog")
accesslog.filename = "$folder/requests"
"""
LUA = r"""
local listener = assert(require("socket").bind("127.0.0.1", $port))
while true do
    local client = listener:accept()
    local text = (client:receive() or ""):match("/echo/(%d+)")
    repeat until (client:receive() or "") == ""
    if text then client:send("HTTP/1.0 200 OK\r\n\r\n" .. text) end
    client:close()
end
"""
HAPROXY = """
global
    maxconn 200
listen web
    mode http
    timeout connect 30s
    timeout client 30s
    timeout server 30s
    bind 127.0.0.1:$port
    server origin 127.0.0.1:$backend_port check
"""
SQUID = f"""
http_port 127.0.0.1:$port
acl origin port $backend_port
http_access allow localhost to_localhost origin
visible_hostname localhost
dns_nameservers 127.0.0.1
udp_incoming_address 127.0.0.1
pinger_enable off
cache_effective_user {UNPRIVILEGED}
pid_filename none
netdb_filename none
cache_log $folder/log
access_log stdio:$folder/requests
shutdown_lifetime 0 seconds
"""
TINYPROXY = """
Listen 127.0.0.1
Port $port
Timeout 60
MaxClients 20
LogLevel Warning
"""
PHP_FPM = f"""
error_log = $folder/errors
[pool]
user = {UNPRIVILEGED}
listen = $folder/socket
pm = static
pm.max_children = 2
"""
PHP = "<?php echo json_encode(['text' => $_GET['text'], 'rows' => range(1, 500)]);"
WEBRICK = """
require "webrick"
server = WEBrick::HTTPServer.new(BindAddress: "127.0.0.1", Port: $port, ServerName: "localhost")
server.mount_proc("/") { |request, response| response.body = File.basename(request.path) }
trap("TERM") { server.shutdown }
server.start
"""
WSGI = """
def app(request, respond):
    respond("200 OK", [])
    return [request["PATH_INFO"].removeprefix("/echo/").encode()]
"""
PSGI = "sub { [200, [], [$_[0]{PATH_INFO} =~ /([0-9]+)/]] }"
JETTY_FILES = """
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.handler.ResourceHandler;
public class Files {
    public static void main(String[] arguments) throws Exception {
        var server = new Server(new java.net.InetSocketAddress("127.0.0.1", $port));
        var files = new ResourceHandler();
        files.setResourceBase("$folder");
        server.setHandler(files);
        server.start();
    }
}
"""
UNBOUND = """
server:
    interface: 127.0.0.1@$port
    username: ""
    chroot: ""
    pidfile: ""
    directory: "$folder"
    use-syslog: no
    module-config: "iterator"
    local-zone: "." refuse
    local-zone: "test." redirect
    local-data: "test. A 127.0.0.7"
"""
MOSQUITTO = f"listener $port 127.0.0.1\nallow_anonymous true\nuser {USER}\n"
RSYSLOG = """
global(net.enableDNS="off" localHostname="localhost" workDirectory="$folder")
module(load="imtcp")
input(type="imtcp" address="127.0.0.1" port="$port")
action(type="omfile" file="$folder/messages")
"""
SLAPD = """
include /etc/ldap/schema/core.schema
moduleload /usr/lib/ldap/back_mdb
database mdb
suffix o=test
directory $folder
index objectClass,cn eq
"""
PEOPLE = "dn: o=test\nobjectClass: organization\n\n" + "".join(
    f"dn: cn=user{number},o=test\nobjectClass: person\nsn: {number}\n\n"
    for number in range(visits.KEYS)
)
PGBOUNCER = f"""
[databases]
postgres = host=$backend_folder port=$backend_port user=test
[pgbouncer]
user = {UNPRIVILEGED}
unix_socket_dir = $folder
listen_port = 5432
auth_type = any
pool_mode = transaction
"""
PROMETHEUS = """
global: {scrape_interval: 5s}
scrape_configs: [{job_name: itself, static_configs: [{targets: ["127.0.0.1:$port"]}]}]
"""


def configured(line, settings, files=None, **more):
    """A server whose settings are in the file $folder/conf."""
    return described(line, {"conf": settings} | (files or {}), **more)


SERVICES = {
    # Web servers.
    "apache": Service(
        configured("/usr/sbin/apache2 -DFOREGROUND -f $folder/conf", APACHE, PAGES), visits.echo
    ),
    "lighttpd": Service(
        configured("/usr/sbin/lighttpd -D -f $folder/conf", LIGHTTPD, PAGES), visits.echo
    ),
    "nginx": Service(Nginx, visits.echo),
    # Proxies.
    "haproxy": Service(
        configured("/usr/sbin/haproxy -db -f $folder/conf", HAPROXY), visits.echo, backend=ORIGIN
    ),
    "varnish": Service(
        described(
            "/usr/sbin/varnishd -F -j none -T none -n $folder/state -t 20 -s malloc,16m"
            " -a 127.0.0.1:$port -b 127.0.0.1:$backend_port"
        ),
        visits.echo,
        backend=ORIGIN,
    ),
    "squid": Service(
        configured("/usr/sbin/squid -N -n test$port -f $folder/conf", SQUID),
        visits.echo_by_proxy,
        12,
        ORIGIN,
    ),
    "tinyproxy": Service(
        configured("tinyproxy -d -c $folder/conf", TINYPROXY), visits.echo_by_proxy, 8, ORIGIN
    ),
    # Language runtimes.
    "node": Service(Node, visits.echo),
    "jvm": Service(Jvm, visits.echo),
    "jetty": Service(
        described(
            f"java -Xmx128m -cp {JETTY} $folder/Files.java", {"Files.java": JETTY_FILES} | PAGES
        ),
        visits.echo,
    ),
    "luajit": Service(configured("luajit $folder/conf", LUA), visits.echo),
    "php-fpm": Service(
        configured(
            f"{PHP_FPM_PROGRAM} -F -y $folder/conf", PHP_FPM, {"echo.php": PHP}, unix="socket"
        ),
        visits.fastcgi,
        10,
    ),
    "webrick": Service(configured("ruby $folder/conf", WEBRICK), visits.echo),
    "gunicorn": Service(
        described("gunicorn -w 2 -b 127.0.0.1:$port --chdir $folder echo:app", {"echo.py": WSGI}),
        visits.echo,
    ),
    "starman": Service(
        described(
            "starman --workers 2 --listen 127.0.0.1:$port $folder/echo.psgi", {"echo.psgi": PSGI}
        ),
        visits.echo,
    ),
    # Names and directories.
    "unbound": Service(configured("/usr/sbin/unbound -d -c $folder/conf", UNBOUND), visits.dns),
    "dnsmasq": Service(
        configured(
            "/usr/sbin/dnsmasq -k -C $folder/conf --no-resolv --no-hosts --pid-file"
            " --log-facility=- --bind-interfaces --listen-address=127.0.0.1 --port=$port",
            "address=/test/127.0.0.7\n",
        ),
        visits.dns,
    ),
    "slapd": Service(
        configured(
            "/usr/sbin/slapd -d 0 -f $folder/conf -h ldap://127.0.0.1:$port",
            SLAPD,
            {"people": PEOPLE},
            prepare="/usr/sbin/slapadd -q -f $folder/conf -l $folder/people",
        ),
        visits.ldap,
        2,
    ),
    # Messages.
    "mosquitto": Service(configured("/usr/sbin/mosquitto -c $folder/conf", MOSQUITTO), visits.mqtt),
    "nats": Service(described("/usr/sbin/nats-server -a 127.0.0.1 -p $port"), visits.nats),
    "beanstalkd": Service(described("beanstalkd -l 127.0.0.1 -p $port"), visits.beanstalk),
    "rsyslog": Service(
        configured("/usr/sbin/rsyslogd -n -i NONE -f $folder/conf", RSYSLOG), visits.syslog
    ),
    # Stores.
    "memcached": Service(Memcached, visits.memcache),
    "redis": Service(Redis, visits.redis),
    "mariadb": Service(MariaDB, visits.sql, 2),
    "postgres": Service(PostgreSQL, visits.sql, 1),
    "pgbouncer": Service(
        configured("/usr/sbin/pgbouncer $folder/conf", PGBOUNCER, unix=".s.PGSQL.5432"),
        visits.psql("host=$folder port=5432 user=test dbname=postgres"),
        2,
        PostgreSQL,
    ),
    "h2": Service(
        described(
            f"{H2} org.h2.tools.Server -pg -pgPort $port -baseDir $folder",
            prepare=f"{H2} org.h2.tools.Shell -url jdbc:h2:$folder/docs;DATABASE_TO_LOWER=TRUE"
            f" -user test -password {H2_PASSWORD} -sql 'SELECT 1'",
        ),
        visits.psql(f"host=127.0.0.1 port=$port user=test password={H2_PASSWORD} dbname=docs"),
        1,
    ),
    "etcd": Service(
        described(
            "etcd --data-dir $folder/data --auto-compaction-retention 30s"
            " --listen-client-urls http://127.0.0.1:$port"
            " --advertise-client-urls http://127.0.0.1:$port"
            " --listen-peer-urls http://127.0.0.1:$spare_port"
            " --initial-advertise-peer-urls http://127.0.0.1:$spare_port"
            " --initial-cluster default=http://127.0.0.1:$spare_port"
        ),
        visits.etcd,
    ),
    "prometheus": Service(
        configured(
            "prometheus --config.file=$folder/conf --storage.tsdb.path=$folder/data"
            " --web.listen-address=127.0.0.1:$port",
            PROMETHEUS,
        ),
        visits.promql,
    ),
    # Search.
    "groonga": Service(Groonga, visits.groonga),
    "searchd": Service(partial(Searchd, rows=2000), visits.sphinx),
}
