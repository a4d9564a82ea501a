"""A real server's heap agrees with jcmd."""

import pairs
import pytest
from harness import capture, counts
from tomcat import Tomcat

VISITORS = 500


@pairs.on([pairs.ANY, pairs.named("ZGC-25")])
def test_tomcat_agrees_with_jcmd(pair):
    with Tomcat(pair, flags=["-XX:TieredStopAtLevel=1"]) as tomcat:
        tomcat.visit(VISITORS)
        tomcat.histogram()  # the first attach makes objects of its own
        expected = tomcat.histogram()
        counted = counts(capture(tomcat))

    assert counted["org.apache.catalina.session.StandardSession"].instances == VISITORS
    for name in sorted(expected, key=lambda name: -expected[name].bytes)[:40]:
        if name != "[I" or pair.jdk >= 21:  # until then it is the filler too
            assert counted[name] == pytest.approx(expected[name], rel=0.005), name
