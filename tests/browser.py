"""Drives a headless Chromium through its DevTools pipe, with no network and no extra package."""

import json
import os
import select
import shutil
import subprocess

import pytest

FLAGS = """--headless --no-sandbox --no-zygote --disable-gpu --no-first-run --disable-extensions
    --disable-background-networking --disable-component-update --remote-debugging-pipe""".split()


class Browser:
    """One tab. `events` holds what it has reported since its page was opened."""

    def __init__(self, profile):
        program = shutil.which("chromium") or pytest.skip("chromium is not installed")
        offline = "--host-resolver-rules=MAP * ~NOTFOUND"
        # Chromium wants its commands on descriptor 3, and answers on 4.
        shell = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
        self.process = subprocess.Popen(
            [*shell, program, *FLAGS, offline, f"--user-data-dir={profile}", "about:blank"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self.pending, self.events, self.session = b"", [], {}
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **tab, flatten=True)
        for domain in ["Page", "Network", "Log"]:
            self.call(f"{domain}.enable")

    def close(self):
        self.process.stdin.close()  # which ends it
        try:
            self.process.wait(30)
        finally:
            self.process.kill()
            self.process.stdout.close()

    def receive(self):
        while b"\0" not in self.pending:
            assert select.select([self.process.stdout], [], [], 120)[0], "chromium is silent"
            more = os.read(self.process.stdout.fileno(), 1 << 16)
            assert more, "chromium has ended"
            self.pending += more
        text, self.pending = self.pending.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        while "id" not in (answer := self.receive()):
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def reported(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, path, width=1400):
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.reported("Page.loadEventFired"):
            self.receive()

    def __call__(self, expression):
        """Evaluates JavaScript in the page, where `all` is querySelectorAll as an array."""
        prelude = "var all = (query, root = document) => [...root.querySelectorAll(query)];"
        answer = self.call("Runtime.evaluate", expression=prelude + expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def click(self, element):
        """Clicks, with the mouse, the middle of what a JavaScript expression yields."""
        x, y = self(f"""{{
            const element = {element};
            element.scrollIntoView({{block: 'center'}});
            const box = element.getBoundingClientRect();
            [box.x + box.width / 2, box.y + box.height / 2]
        }}""")
        for kind in ["mousePressed", "mouseReleased"]:
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)
