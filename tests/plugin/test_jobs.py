import gc
import sys
import threading
import time

import pytest
from qtpy.QtCore import QCoreApplication, QEvent, QObject

from napari_patsr.plugin.jobs import Jobs


@pytest.fixture
def owner(qapp):
    return QObject()


@pytest.mark.parametrize(("keep_running", "expected"), [(True, ["first", 2]), (False, [2])])
def test_a_newer_request_replaces_a_waiting_one(owner, qtbot, keep_running, expected):
    jobs, gate, shown = Jobs(owner), threading.Event(), []
    jobs.submit(lambda _: gate.wait(30) and "first", shown.append)
    for i in range(3):
        jobs.submit(lambda _, i=i: i, shown.append, keep_running=keep_running)
    gate.set()
    qtbot.waitUntil(lambda: not jobs.running)
    assert shown == expected


def test_the_window_waits_for_a_job_only_once(owner, qtbot, monkeypatch):
    monkeypatch.setattr("napari_patsr.plugin.jobs._BRIEF_WAIT", 0.0)
    jobs, gate, shown = Jobs(owner), threading.Event(), []
    jobs.submit(lambda _: gate.wait(30), shown.append)
    jobs.wait_briefly()
    monkeypatch.setattr("napari_patsr.plugin.jobs._BRIEF_WAIT", 60.0)
    jobs.wait_briefly()
    gate.set()
    qtbot.waitUntil(lambda: not jobs.running)
    jobs.submit(lambda _: time.sleep(0.02) or "next", shown.append)
    jobs.wait_briefly()
    QCoreApplication.sendPostedEvents()
    assert shown == [True, "next"]


def test_a_runtime_error_is_reported(owner, qtbot):
    def fail(_):
        raise RuntimeError("as CuPy raises")

    jobs = Jobs(owner)
    with qtbot.waitSignal(jobs.failed) as caught:
        jobs.submit(fail, print)
    assert "CuPy" in str(caught.args[0])
    assert not jobs.running


@pytest.mark.parametrize("closing", [False, True])
def test_cancelling_or_closing_stops_the_work(owner, qapp, qtbot, closing):
    jobs, stopped, shown = Jobs(owner), threading.Event(), []

    def endless(progress):
        try:
            while not stopped.wait(0.005):
                progress(0.5)
        finally:
            stopped.set()

    jobs.submit(endless, shown.append)
    if closing:
        owner.deleteLater()
        qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    else:
        jobs.cancel()
    try:
        assert stopped.wait(10)
    finally:
        stopped.set()
    qtbot.wait(20)
    assert shown == []


@pytest.mark.parametrize("cancelled", [False, True])
def test_a_result_is_shown_in_steps_before_the_next_job_starts(owner, qtbot, cancelled):
    jobs, shown = Jobs(owner), []

    def show(_):
        shown.append("one")
        jobs.submit(lambda _: "next", shown.append, keep_running=not cancelled)
        yield
        shown.append("two")

    jobs.submit(lambda _: None, show)
    qtbot.waitUntil(lambda: not jobs.running)
    assert shown == ["one", "two", "next"]


def test_garbage_collection_and_thread_switching_are_left_alone(owner, qtbot):
    def host(_=None):
        return gc.isenabled(), gc.get_threshold(), gc.get_freeze_count(), sys.getswitchinterval()

    before = host()
    seen = []
    jobs = Jobs(owner)
    jobs.submit(host, lambda during: seen.extend([during, host()]))
    qtbot.waitUntil(lambda: not jobs.running)
    assert [*seen, host()] == [before] * 3
    assert sys.getswitchinterval() == pytest.approx(5e-3)  # Python's own, so no earlier job changed it either
