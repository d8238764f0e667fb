import os
import subprocess
import sys

from deploy.local.kafka import jars
from deploy.local.server import ROOT, program, wait_until
from tests.gateway.conftest import FIRST, HANDS, SECOND
from tests.gateway.harness import PATIENCE

EXAMPLES = ROOT / "examples"


def points_of(ink):
    return "".join(f"{x},{y},{t},{stroke}\n" for x, y, t, stroke in zip(ink.x, ink.y, ink.t, ink.stroke, strict=True))


def run(command, ink):
    done = subprocess.run(command, input=points_of(ink), capture_output=True, text=True, timeout=2 * PATIENCE)
    assert done.returncode == 0, done.stderr[-2000:]
    return done.stdout


def test_the_application_learns_who_wrote_on_the_python_pad(key):
    shop = key("identify")
    command = [sys.executable, EXAMPLES / "application.py", shop.url]
    environment = {**os.environ, "WRITERID_KEY": shop.bearer}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as application:
        try:
            link = application.stdout.readline().strip()
            assert run([sys.executable, EXAMPLES / "pad.py", link], HANDS[FIRST].write(20, seed=8)) == "identified\n"
            assert application.communicate(timeout=PATIENCE)[0] == f"identified {FIRST}\n"
        finally:
            application.kill()


def test_ink_from_the_stock_java_client_is_identified(fleet, relaying):
    classes = os.pathsep.join(str(next(jars().glob(name))) for name in ("kafka-clients-*.jar", "slf4j-api-*.jar"))
    java = [program("java", "default-jdk-headless"), "-XX:TieredStopAtLevel=1", "-cp", classes]
    arguments = [fleet.settings.kafka, fleet.settings.topic("ink"), "from-java"]
    run([*java, EXAMPLES / "Producer.java", *arguments], HANDS[SECOND].write(20, seed=8))
    wait_until(lambda: relaying.request("GET", "/v1/sessions/from-java").ok, "the session", PATIENCE)
    [decision] = relaying.closed("/v1/sessions/from-java")["decisions"]
    assert (decision["status"], decision["writer"]) == ("identified", SECOND)
