"""Headless Chromium with a pen that replays ink, and a relay that can break its connections."""

import asyncio
import shutil
import time
from contextlib import asynccontextmanager, suppress

import numpy as np
from playwright.async_api import async_playwright, expect

from deploy.local.server import ServerMissing
from tests.gateway.harness import PATIENCE

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
MARGIN = 24


@asynccontextmanager
async def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        raise ServerMissing("chromium is not on PATH")
    expect.set_options(timeout=PATIENCE * 1000)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=path, args=QUIET)
        yield browser
        await browser.close()


class Pad:
    """A tab with the pad page in it. `errors` has whatever its scripts threw, or its policy blocked."""

    @classmethod
    async def open(cls, browser, link, width=1280, height=800, **options):
        pad = cls()
        context = await browser.new_context(viewport={"width": width, "height": height}, **options)
        context.set_default_timeout(PATIENCE * 1000)
        pad.page = await context.new_page()
        pad.errors = []
        pad.page.on("pageerror", lambda error: pad.errors.append(str(error)))
        pad.page.on("console", lambda line: "Content Security Policy" in line.text and pad.errors.append(line.text))
        pad.devtools = await context.new_cdp_session(pad.page)
        pad.outcome = pad.page.locator(".outcome")
        pad._clock = 0
        pad._streams = []  # those that the gateway has spoken on
        pad.page.on("websocket", pad._follow)
        await pad.page.goto(link)
        return pad

    def _follow(self, socket):
        socket.once("framereceived", lambda _: self._streams.append(socket))

    async def online(self):
        await until(lambda: any(not socket.is_closed() for socket in self._streams))

    def offline(self):
        """Call it after a cut, so that `online` waits for the next connection."""
        self._streams.clear()

    async def press(self, label):
        await self.page.get_by_role("button", name=label, exact=True).click()

    async def task(self, label, writer=None, *choices):
        await self.page.get_by_role("link", name=label, exact=True).click()
        if writer:
            await expect(self.page.get_by_role("link", name=label, exact=True)).to_have_attribute(
                "aria-current", "page"
            )
            await self.page.get_by_label("Writer").fill(writer)
            for choice in choices:
                await self.page.locator("fieldset label", has_text=choice).click()
            await self.press("Start")

    async def enrol(self, writer, sheets, signature=False):
        await self.task("Enrol", writer, *(["Signature"] if signature else []))
        for sheet in sheets:
            await self.write(sheet)
            await self.press("Next signature" if signature else "Next sheet")
        await self.press("Enrol")
        await expect(self.outcome).to_contain_text("Enrolled")
        await self.press("Enrol another")

    async def pen_events(self, ink):
        """The ink, fitted to the paper. The events carry its own times, so they can be sent at any pace."""
        await expect(self.page.locator(".paper canvas")).to_be_visible()
        box = await self.page.locator(".paper canvas").bounding_box()
        room = box["width"] - 2 * MARGIN, box["height"] - 2 * MARGIN
        scale = min(room[0] / np.ptp(ink.x), room[1] / np.ptp(ink.y))
        x = box["x"] + MARGIN + scale * (ink.x - ink.x.min())
        y = box["y"] + MARGIN + scale * (ink.y - ink.y.min())
        seconds = max(time.time(), self._clock + 1) + (ink.t - ink.t[0]) / 1000
        self._clock = seconds[-1]
        force = np.full(len(ink), 0.5) if ink.pressure is None else ink.pressure / (ink.pressure.max() or 1)
        lifts = np.append(np.diff(ink.stroke) != 0, True)
        events = []
        for i in range(len(ink)):
            at = {"x": x[i], "y": y[i], "timestamp": seconds[i], "pointerType": "pen", "button": "left"}
            kind = "mousePressed" if lifts[i - 1] else "mouseMoved"
            events.append({**at, "type": kind, "buttons": 1, "force": max(float(force[i]), 0.01)})
            if lifts[i]:
                events.append({**at, "type": "mouseReleased", "buttons": 0})
        return events

    async def dispatch(self, events, at_once=400):
        """Not one by one: the browser would take a frame for each, and have nothing to coalesce."""
        for start in range(0, len(events), at_once):
            batch = events[start : start + at_once]
            await asyncio.gather(*(self.devtools.send("Input.dispatchMouseEvent", event) for event in batch))

    async def write(self, ink):
        await self.dispatch(await self.pen_events(ink))

    async def session(self, mode="identify"):
        """The id of the session on the paper."""
        await expect(self.page.locator(".paper canvas")).to_be_visible()
        return await self.page.evaluate("mode => JSON.parse(sessionStorage['writerid-page:' + mode]).session", mode)

    async def finish(self):
        """End the session unless it is over, and wait for its last decision."""
        await self.page.evaluate("document.querySelector('[data-part=finish]').click()")
        await expect(self.page.locator("[data-part=finish]")).to_be_hidden()


def mid_stroke(events, after):
    """The index of the first event from `after` on that has pen-down moves on both sides."""
    return next(i for i in range(after, len(events)) if all(e["type"] == "mouseMoved" for e in events[i - 3 : i + 3]))


class Relay:
    """A load balancer on loopback: each connection goes to the first of `ports` that takes it."""

    def __init__(self, *ports):
        self.ports = ports
        self.losing = None  # "requests" or "replies": that direction's bytes vanish
        self.lost = 0
        self.refusing = False
        self._writers = set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._connect, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self.cut()

    def cut(self):
        for writer in self._writers:
            writer.transport.abort()
        self._writers.clear()
        self.losing, self.lost = None, 0

    async def _connect(self, from_pad, to_pad):
        for port in () if self.refusing else self.ports:
            try:
                from_gateway, to_gateway = await asyncio.open_connection("127.0.0.1", port)
            except ConnectionRefusedError:
                continue
            self._writers |= {to_pad, to_gateway}
            await asyncio.gather(
                self._copy(from_pad, to_gateway, "requests"), self._copy(from_gateway, to_pad, "replies")
            )
            break
        to_pad.close()

    async def _copy(self, reader, writer, direction):
        with suppress(ConnectionError):
            while data := await reader.read(2**16):
                if self.losing == direction:
                    self.lost += len(data)
                else:
                    writer.write(data)
        writer.close()


async def until(condition):
    async with asyncio.timeout(PATIENCE):
        while not condition():
            await asyncio.sleep(0.02)
