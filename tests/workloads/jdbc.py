"""Java programs, and database servers that JDBC can reach: on loopback, with a random password."""

import secrets
from pathlib import Path

from harness import TESTS, made_once, output_of

from .databases import MariaDB, PostgreSQL

JARS = (
    *("sqlite-jdbc", "mariadb-java-client", "postgresql", "HikariCP", "slf4j-api", "slf4j-nop"),
    *("commons-dbcp2", "commons-pool2", "commons-logging", "lucene-core-8*", "h2"),
    *("httpclient5", "httpcore5", "httpcore5-h2", "okhttp", "okio", "servlet-api"),
    *(f"jetty9-{part}" for part in ("client", "server", "http", "io", "util", "alpn-client")),
    *(f"jetty9-http2-{part}" for part in ("client", "server", "common", "hpack")),
    "jetty9-http2-http-client-transport",
)


def class_path():
    """Debian's libraries, after the compiled programs of programs/java/."""
    jars = ":".join(str(next(Path("/usr/share/java").glob(f"{jar}.jar"))) for jar in JARS)
    sources = sorted((TESTS / "programs/java").glob("*.java"))
    inputs = "".join(source.read_text() for source in sources)
    classes = made_once(
        inputs, lambda folder: output_of("javac", "-g", "-cp", jars, "-d", folder, *sources)
    )
    return f"{classes}:{jars}"


class JdbcServer:
    def __init__(self, start, folder):
        super().__init__(start, folder)
        self.password = secrets.token_hex()

    def __enter__(self):
        super().__enter__()
        self.ask(self.GRANT.format(password=self.password))
        self.address = f"jdbc:{self.DRIVER}://127.0.0.1:{self.port}/{self.DATABASE}"
        self.url = f"{self.address}?user=client&password={self.password}"
        return self


class JdbcMariaDB(JdbcServer, MariaDB):
    DRIVER, DATABASE = "mariadb", "test"
    GRANT = "GRANT ALL ON test.* TO client@'127.0.0.1' IDENTIFIED BY '{password}'"

    def command(self):
        private = [word for word in super().command() if word != "--skip-grant-tables"]
        return *private, "--skip-networking=0", "--bind-address=127.0.0.1", f"--port={self.port}"


class JdbcPostgreSQL(JdbcServer, PostgreSQL):
    DRIVER, DATABASE = "postgresql", "postgres"
    GRANT = "SET password_encryption = md5; CREATE USER client PASSWORD '{password}'"

    def command(self):
        private = super().command()
        rules = "local all all trust\nhost all client 127.0.0.1/32 md5\n"
        (self.data / "pg_hba.conf").write_text(rules)
        return *private, "-h", "127.0.0.1"
