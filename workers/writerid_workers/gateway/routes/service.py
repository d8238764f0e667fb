"""The gateway about itself, and about the caller."""

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from writerid_workers.gateway.access import Caller, require_scope
from writerid_workers.gateway.keys import Key
from writerid_workers.gateway.refusals import Refusal
from writerid_workers.gateway.routing import Routes, bearer_of
from writerid_workers.gateway.services import Gateway
from writerid_workers.gateway.tokens import SessionGrant
from writerid_workers.gateway.wire import Credential, Health

routes = Routes()


@routes.add("GET", "/v1/access")
async def describe_credential(caller: Caller) -> Credential:
    """What this key or token is good for."""
    if isinstance(caller, Key):
        return Credential("key", application=caller.application, scopes=list(caller.scopes))
    reveal, named = list(caller.reveal), "names" in caller.reveal
    if isinstance(caller, SessionGrant):
        claim = caller.claim if named else None
        return Credential("session", session=caller.id, mode=caller.mode, claim=claim, reveal=reveal)
    writer = caller.writer if named else None
    return Credential("enrolment", enrolment=caller.id, sample=caller.sample, writer=writer, reveal=reveal)


@routes.add("GET", "/healthz", refusals=(503,))
async def liveness(gateway: Gateway) -> Health:
    """Alive: a restart would not help."""
    if reason := gateway.why_dead():
        raise Refusal("unavailable", reason)
    return Health("ok")


@routes.add("GET", "/readyz", refusals=(503,))
async def readiness(gateway: Gateway) -> Health:
    """Ready: the store answers, and ink can reach the workers."""
    if reason := gateway.why_unready():
        raise Refusal("unavailable", reason, 1)
    return Health("ok")


@routes.add("GET", "/metrics", refusals=(401,))
async def metrics(gateway: Gateway, request: web.Request) -> web.Response:
    """Prometheus metrics.

    Unless the gateway listens on loopback, this needs a key with the scope `admin`; `--metrics-port` needs none.
    """
    if not gateway.is_local:
        caller = await gateway.access.authenticate(bearer_of(request))
        if not isinstance(caller, Key):
            raise Refusal("forbidden", "this token cannot be used here")
        require_scope(caller, "admin")
    return web.Response(body=generate_latest(gateway.metrics.registry), headers={"Content-Type": CONTENT_TYPE_LATEST})
