"""Submit a scanned page."""

import asyncio
import time

import msgspec

from writerid.errors import BadInput
from writerid.messages import PageJob
from writerid.page_jobs import BLOB_SECONDS, fit_for_kafka
from writerid_workers.gateway.access import checked_claim
from writerid_workers.gateway.keys import Key
from writerid_workers.gateway.refusals import Refusal
from writerid_workers.gateway.routes.sessions import wait_for_decision
from writerid_workers.gateway.routing import File, Routes
from writerid_workers.gateway.services import Gateway
from writerid_workers.gateway.wire import PageTerms, SeenState, Waiting

routes = Routes()


@routes.add("POST", "/v1/pages", status=202, refusals=(422,), body_bytes=lambda limits: limits.upload_bytes)
async def submit_page(gateway: Gateway, caller: Key, query: PageTerms, body: File) -> SeenState:
    """Identify or verify the writer of a scan.

    The body is the file itself. The page becomes a session: if `wait` is too short for its decision, read it
    like any other.
    """
    claim = checked_claim(caller, query.mode, query.claim)
    session = gateway.access.seal.new_id("page", caller.application, int(time.time() + BLOB_SECONDS))
    job = PageJob(session, image=body, mode=query.mode, claim=claim, strictness=query.strictness, method=query.method)
    try:
        job = await asyncio.to_thread(fit_for_kafka, job, gateway.store)
    except BadInput as error:
        raise Refusal("unreadable_file", str(error)) from None
    await gateway.publish("pages", session, msgspec.json.encode(job))
    gateway.metrics.sessions.labels(query.mode).inc()
    seen = SeenState(session=session)
    return await wait_for_decision(gateway, caller, seen, Waiting(query.wait)) if query.wait else seen
