"""`vse review` on loopback, a batch with known errors to review, and ways to work on it."""

import json
import re
import subprocess
import sys
import threading
from contextlib import contextmanager

import httpx2

import vse
from tests.server.serving import PATIENCE, until
from tests.support.documents import on_a_page, saved
from tests.support.fakes import write_rows
from vse.cli import execute
from vse.server import listening

ROW = {"description": {"type": "string"}, "quantity": {"type": "integer"}, "amount": {"type": "number"}}
SCHEMA = {
    "type": "object",
    "properties": {
        "number": {"type": "string", "pattern": "^INV-[0-9]+$", "description": "As printed, with its prefix."},
        "date": {"type": "string", "format": "date"},
        "items": {"type": "array", "items": {"type": "object", "properties": ROW}},
        "total": {"type": "number"},
        "note": {"type": "string"},
    },
}
GOODS = [("Green tea", 2, 14.5), ("Currant buns", 3, 27.25), ("Oak shelf", 4, 180.75), ("Brass hooks", 5, 31.4)]


def invoice(number):
    items = [{"description": name, "quantity": count, "amount": amount + number} for name, count, amount in GOODS]
    total = round(sum(item["amount"] for item in items), 2)
    return {"number": f"INV-{20417 + 111 * number}", "date": "2024-03-25", "items": items, "total": total}


def printed(truth):
    """Three A4 pages in 10 pt type: the head, the terms, and the table with its total."""
    head = ["Northwind Trading Company", ["Invoice number", truth["number"]], ["Date", "25 March 2024"]]
    rows = [[item["description"], str(item["quantity"]), f"{item['amount']:.2f}"] for item in truth["items"]]
    table = [["Description", "Quantity", "Amount"], *rows, "", ["", "Total", f"{truth['total']:.2f}"]]
    return on_a_page([*head, *[""] * 37, "Terms of delivery", *[""] * 59, *table])


def misread(number):
    """The first four have one error each: a digit of the total or of the number, a lost row, an invented one."""
    answer = invoice(number)
    if number == 0:
        answer["total"] += 10
    elif number == 1:
        answer["number"] = answer["number"][:-1] + "3"
    elif number == 2:
        del answer["items"][1]
    elif number == 3:
        answer["items"].append({"description": "Express shipping", "quantity": 7, "amount": 66.6})
    return answer


def invoice_run(folder, count=5, answer=misread):
    rows = [{"id": f"doc{number}", "image": f"{number}.pdf", "said": answer(number)} for number in range(count)]
    for number in range(count):
        if not (folder / f"{number}.pdf").exists():
            saved(folder / f"{number}.pdf", printed(invoice(number)))
    vse.run(write_rows(folder / "invoices.jsonl", rows), folder / "run", answer_column="said", schema=SCHEMA)
    return folder / "run"


@contextmanager
def in_thread(monkeypatch, *arguments):
    made, start = [], listening.Server.__init__

    def noting_the_server(server, *given, **named):
        start(server, *given, **named)
        made.append(server)

    thread = threading.Thread(target=execute, args=(list(map(str, arguments)),), daemon=True)
    with monkeypatch.context() as patch:
        patch.setattr(listening.Server, "__init__", noting_the_server)
        thread.start()
        until(lambda: (made and made[0].started) or not thread.is_alive())
    assert thread.is_alive()
    try:
        yield listening.address_of(made[0].servers[0].sockets[0])
    finally:
        made[0].should_exit = True
        thread.join(PATIENCE)


@contextmanager
def in_process(*arguments):
    """Yields the address and the process."""
    command = [sys.executable, "-m", "vse", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = ""
            while not (found := re.search(r"Review at (\S+)", said)):
                said += (line := process.stderr.readline())
                assert line, said
            yield found[1], process
        finally:
            process.kill()


class Reviewer(httpx2.Client):
    def __init__(self, url, name):
        super().__init__(base_url=url, timeout=PATIENCE, trust_env=False)
        self.name, self.turn, self.document, self.replies = name, {}, {}, []

    def attempt(self, do, **more):
        held = {
            "item": self.turn.get("item"),
            "unit": self.turn.get("focus") or "",
            "key": self.document.get("key", ""),
        }
        reply = self.post("/act", json={"session": f"session of {self.name}", "by": self.name, "do": do} | held | more)
        self.replies.append(reply.text)
        if reply.is_success:
            self.turn = reply.json()
            self.document = self.turn.get("document", self.document)
        return reply

    def do(self, action, **more):
        """Returns the item and the unit that come next."""
        reply = self.attempt(action, **more)
        assert reply.is_success, reply.text
        return self.at

    @property
    def at(self):
        return self.turn["item"], self.turn["focus"]

    @property
    def unit(self):
        """The one in hand. Of a row, its first."""
        return next(unit for unit in self.document["units"] if unit["name"].startswith(self.turn["focus"]))


def corrected(cli, run):
    """By id, the rows of `vse export --corrected`."""
    return {row["id"]: row for row in cli("export", run, "--corrected").rows}


def settled(page):
    page.wait_for_selector("body[aria-busy=false]")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settled(page)


def type_in(page, key, *cells):
    """Open a form by its key, fill it in, and send it."""
    press(page, key)
    for number, text in enumerate(cells):
        if number:
            page.keyboard.press("Tab")
        page.keyboard.type(text if isinstance(text, str) else json.dumps(text))
    press(page, "Enter")


def in_hand(page):
    return page.inner_text("#about b"), page.inner_text("#unit .vse-name")
