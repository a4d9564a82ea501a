"""Debian's Tomcat on loopback, with the small application in fixtures/tomcat."""

import http.client
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import FIXTURES, PATIENCE_S, Jvm

HOME = Path("/usr/share/tomcat10")


class Tomcat(Jvm):
    """Takes a pair with JDK 11 or later, and Jvm's options. Answers Fixture's commands."""

    def __init__(self, pair, flags=(), **options):
        if not HOME.exists():
            pytest.skip("Debian's tomcat10-common is not installed")
        self._base = tempfile.TemporaryDirectory(prefix="lull-tomcat-")
        shutil.copytree(FIXTURES / "tomcat", self._base.name, dirs_exist_ok=True)
        super().__init__(
            pair, "Catalina", jars=[HOME / "bin/bootstrap.jar", HOME / "bin/tomcat-juli.jar"],
            flags=[f"-Dcatalina.home={HOME}", f"-Dcatalina.base={self._base.name}", *flags],
            **options)
        self.port = int(self.ask("port"))

    def __exit__(self, *_):
        super().__exit__()
        self._base.cleanup()

    def visit(self, visitors):
        """Each visitor gets a page, and leaves a session with a cart of 20 strings."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)
        for _ in range(visitors):
            connection.request("GET", "/cart.jsp")
            page = connection.getresponse().read().decode()
            assert page.strip() == "20 items", page
        connection.close()
