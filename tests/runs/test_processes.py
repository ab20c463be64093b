"""A run with no model, shared between processes, against the same run in one."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest
from PIL import Image

import vse
from tests.support.documents import pdf_of
from tests.support.fakes import read_rows, substance
from vse.pipeline.driver import Driver
from vse.pipeline.plan import plan_from_options
from vse.records.evidence import Item
from vse.runs import processes
from vse.runs.launch import prepare_run
from vse.runs.worker import Task, work
from vse.runs.worker_process import HANDED_BACK, Assignment
from vse.system import cores

pytestmark = pytest.mark.slow
CHECKING = {"answer_column": "read", "witness_column": "other", "rules": ["total >= points"]}


def write_invoices(folder, count):
    """Every fifth total is the other line's, two answers share the first file, and the last file is damaged."""
    rows = []
    for number in range(count):
        lines = [
            (40, 40, f"Invoice number: A-{number}00"),
            (40, 60, "Points: 10"),
            (40, 80, f"Total: {20 + number}.50"),
        ]
        (folder / f"{number}.pdf").write_bytes(pdf_of(lines) if number < count - 1 else b"%PDF-1.4 and no more")
        true = {"invoice_number": f"A-{number}00", "points": 10, "total": number + 20.5}
        read = true if number % 5 else true | {"total": 10}
        rows.append({"id": f"d{number}", "image": f"{number}.pdf", "read": read, "other": true})
    (table := folder / "items.jsonl").write_text("\n".join(map(json.dumps, [rows[0] | {"id": "again"}, *rows])))
    return table


def workers_of(process):
    found = []
    for child in process.children():
        with suppress(psutil.Error):
            found += [child] if "worker_process" in " ".join(child.cmdline()) else []
    return found


@pytest.fixture
def invoices(tmp_path):
    return write_invoices(tmp_path, 12)


@pytest.fixture
def done_here(monkeypatch):
    """The ids that this process worked on. It takes only what comes back, as if it were always busy."""
    ids = []

    def noting(driver, stage, tasks):
        ids.extend(task.item.id for task in tasks)
        return work(driver, stage, tasks)

    monkeypatch.setattr(processes, "work", noting)
    monkeypatch.setattr(processes._Team, "next_for_this_process", lambda team: team._returned.get(timeout=100))
    return ids


def test_workers_give_what_one_process_gives_and_are_gone_afterwards(invoices, tmp_path, done_here):
    alone = vse.run(invoices, tmp_path / "alone", workers=1, **CHECKING)
    shared = vse.run(invoices, tmp_path / "shared", workers=2, **CHECKING)
    assert (done_here, workers_of(psutil.Process())) == ([], [])
    assert substance(shared) == substance(alone)
    assert {item.result.verdict for item in shared if item.result} == {"backed", "doubted"}
    assert [item.id for item in shared if item.error] == ["d11"]


def test_the_items_of_a_worker_that_dies_are_done_all_the_same(invoices, tmp_path, monkeypatch, caplog):
    send, is_killed = processes._send, []

    def kill_at_first_task(pipe, records):
        if isinstance(records[0], Task):
            is_killed.extend(worker.kill() for worker in workers_of(psutil.Process()))
        send(pipe, records)

    def once_killed(*arguments):
        while not caplog.messages:
            time.sleep(0.05)
        return work(*arguments)

    monkeypatch.setattr(processes, "_send", kill_at_first_task)
    monkeypatch.setattr(processes, "work", once_killed)
    shared = vse.run(invoices, tmp_path / "shared", workers=2, **CHECKING)
    assert is_killed
    assert "A worker process has stopped" in caplog.text
    assert substance(shared) == substance(vse.run(invoices, tmp_path / "alone", workers=1, **CHECKING))


def test_a_worker_hands_back_a_picture_that_needs_a_model_and_ends_with_its_pipe(tmp_path):
    Image.new("RGB", (64, 64), "green").save(tmp_path / "lawn.png")
    plan = plan_from_options({"schema": {"type": "object"}}, answers_given=True)
    item = Item(id="lawn", question="What?", images=[str(tmp_path / "lawn.png")], answer='{"colour": "green"}')
    command = [sys.executable, "-c", processes._START, ""]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        processes._send(worker.stdin, [Assignment.of(plan, plan.whole), Task(item=item, previous=None)])
        assert [worker.stdout.readline() for _ in range(2)][1] == HANDED_BACK
        assert "libtorch" not in " ".join(part.path for part in psutil.Process(worker.pid).memory_maps())
    assert worker.returncode == 0


@pytest.mark.parametrize(("seconds_an_item", "started"), [(0.001, 0), (0.3, 2), (60, 3)])
def test_by_default_processes_are_started_as_far_as_the_work_and_the_cores_allow(seconds_an_item, started, monkeypatch):
    clock, sizes = [0.0], [1]

    def take_time(driver, stage, tasks):
        clock[0] += seconds_an_item
        return tasks

    monkeypatch.setattr(processes, "usable_cores", lambda: 4)
    monkeypatch.setattr(processes, "usable_memory_bytes", lambda: 2**40)
    monkeypatch.setattr(processes, "work", take_time)
    monkeypatch.setattr(processes, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(processes._Team, "grow_to", lambda _, size: sizes.append(size))
    driver = Driver(plan_from_options({}))
    assert list(processes.in_processes(driver, driver.plan.whole, ([n] for n in range(13)))) == list(range(13))
    assert max(sizes) - 1 == started


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_ended_run_leaves_no_worker_and_resumes(tmp_path, ending):
    table, out = write_invoices(tmp_path, 120), tmp_path / "run"
    command = [sys.executable, "-m", "vse", "run", table, "--out", out, "--answer-column", "read", "--workers", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not ((workers := workers_of(psutil.Process(process.pid))) and workers[0].children()):
            time.sleep(0.02)
        process.send_signal(ending)
        assert "Traceback" not in process.stderr.read()  # The pipe stays open while any worker lives.
    vse.run(table, out, answer_column="read")
    assert sorted(row["id"] for row in read_rows(out / "records.jsonl")) == sorted(
        row["id"] for row in read_rows(table)
    )


def test_a_model_keeps_a_run_in_one_process(cli, table, invoices, out, server):
    assert cli("run", table, "--out", out, "--workers", 2, *server.flags).is_one_error("with a model")
    witness = ("--witness", f"other@{server.url}")
    assert cli("run", invoices, "--out", out, "--answer-column", "read", "--workers", 2, *witness).is_one_error("model")
    assert prepare_run(invoices, out, **CHECKING).executor.func is processes.in_processes


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 8),
        ({"cpu.max": "max 100000"}, 8),
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
    ],
)
def test_a_containers_limits_count(tmp_path, monkeypatch, files, expected):
    (tmp_path / "cpu").mkdir()
    for name, text in (files | {"memory.max": "1000000"}).items():
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(cores, "CGROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    assert (cores.usable_cores(), cores.usable_memory_bytes()) == (expected, 1_000_000)
