import ipaddress
import json
import socket
import subprocess
import sys
import threading
from contextlib import suppress

import psutil

import vse
from tests.support.fakes import read_rows, substance
from tests.support.server import by_content


def sockets(process):
    with suppress(psutil.Error):
        return process.net_connections("tcp")
    return []


def test_two_workers_one_killed_midway_equal_one_process(table, out, server, unbroken, tmp_path):
    vse.run(table, out, shard="0/6", **server.vse_options)
    plugin = tmp_path / "lengths.py"
    plugin.write_text("import vse\n@vse.estimator('length', needs=['answer'])\ndef f(e): return len(e.answer.text)\n")
    server.bodies.clear()
    killed, listening, lock = [], set(), threading.Lock()

    def respond(body):
        with lock:
            if len(server.bodies) >= 40 and not killed:
                family = psutil.Process(process.pid).children(recursive=True)
                open_sockets = [(member, each) for member in family for each in sockets(member)]
                listening.update(each.laddr.ip for _, each in open_sockets if each.status == "LISTEN")
                killed.append(
                    next(m for m, each in open_sockets if each.raddr and each.raddr.port == server.server_port)
                )
                killed[0].kill()
        return by_content(body)

    server.respond = respond
    command = [sys.executable, "-m", "vse", "run", table, "--out", out, *server.vse_flags, "--ray", "--workers", "2"]
    process = subprocess.Popen([*command, "--plugin", plugin, "--methods", "length", "--json"], stdout=subprocess.PIPE)
    printed, _ = process.communicate(timeout=400)

    assert (process.returncode, json.loads(printed)["complete"], len(killed)) == (0, 12, 1)
    addresses = [ipaddress.ip_address(address) for address in listening]
    assert addresses
    assert all((getattr(each, "ipv4_mapped", None) or each).is_loopback for each in addresses), addresses
    assert sorted(row["id"] for row in read_rows(out / "records.jsonl")) == sorted(f"q{n}" for n in range(12))
    found = substance(vse.load_run(out))
    assert [result["scores"].pop("length") for _, _, _, result, _ in found] == [
        len(each[3]["answer"]) for each in found
    ]
    for _, _, _, result, _ in found:
        del result["units"][0]["scores"]["length"]
    assert found == unbroken
    server.bodies.clear()
    vse.run(table, out, **server.vse_options)
    assert server.bodies == []


def test_a_dead_address_is_one_line(cli, table, out, server):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unanswered.getsockname()[1]}"
        assert cli("run", table, "--out", out, *server.vse_flags, "--ray-address", address).is_one_error(address)
