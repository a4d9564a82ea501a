"""Debian's Tomcat on loopback, with the small application in fixtures/tomcat."""

import http.client
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import FIXTURES, PATIENCE_S, Jvm, javac

HOME = Path("/usr/share/tomcat10")


class Tomcat(Jvm):
    """Takes a pair with JDK 11 or later, and Jvm's options. Answers Fixture's commands.

    With `store`, the application in fixtures/store is deployed too, at /store.
    """

    def __init__(self, pair, flags=(), store=False, **options):
        if not HOME.exists():
            pytest.skip("Debian's tomcat10-common is not installed")
        self._base = tempfile.TemporaryDirectory(prefix="lull-tomcat-")
        shutil.copytree(FIXTURES / "tomcat", self._base.name, dirs_exist_ok=True)
        if store:
            application = Path(self._base.name, "webapps/store/WEB-INF")
            shutil.copytree(FIXTURES / "store", application)
            (application / "classes").mkdir()
            javac(11, application.glob("*.java"), application / "classes",
                  [HOME / "lib/servlet-api.jar"])
        super().__init__(
            pair, "Catalina", jars=[HOME / "bin/bootstrap.jar", HOME / "bin/tomcat-juli.jar"],
            flags=[f"-Dcatalina.home={HOME}", f"-Dcatalina.base={self._base.name}", *flags],
            **options)
        self.port = int(self.ask("port"))

    def __exit__(self, *_):
        super().__exit__()
        self._base.cleanup()

    def get(self, path, times=1):
        """The pages that it answers with, as a set. No request has a cookie."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)
        pages = set()
        for _ in range(times):
            connection.request("GET", path)
            pages.add(connection.getresponse().read().decode().strip())
        connection.close()
        return pages

    def visit(self, visitors):
        """Each visitor gets a page, and leaves a session with a cart of 20 strings."""
        assert self.get("/cart.jsp", visitors) == {"20 items"}

    def shop(self, visitors):
        """Each visitor of the store leaves a session with a cart of 12 lines."""
        assert self.get("/store/cart", visitors) == {"12 lines"}

    def leak(self, kind):
        """Has the store leave behind a "hook", an "executor" or a "thread-local"."""
        assert self.get(f"/store/{kind}") == {"started"}

    def reload(self):
        """Gives the store a new class loader."""
        assert self.ask("reload /store") == "done"
