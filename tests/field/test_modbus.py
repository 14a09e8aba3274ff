import asyncio
import os
import struct
import tty
from contextlib import asynccontextmanager

import anyio
import pytest

import bdi
from benchmarks.field.device import Server, Unit
from tests.field.rig import ECHO, level, running, scans, texts, toml, until

pytestmark = pytest.mark.anyio

TEMPERATURE = {"belief": "temperature", "address": "hr:0", "type": "int16", "scale": 0.1}
STEAM = {"output": "steam", "address": "hr:10", "scale": 0.1}
STOPPED = {"belief": "stopped", "address": "di:3"}


def words(form, *values):
    data = struct.pack(form, *values)
    return list(struct.unpack(f">{len(data) // 2}H", data))


async def test_a_run_reads_decides_writes_and_ends_safe():
    unit = Unit()
    unit.hr[0], unit.coil[4] = 65_536 - 123, 1
    async with Server(unit) as server:
        valve = {"output": 'valve("inlet")', "address": "coil:4"}
        io = toml({"url": server.url}, TEMPERATURE, STOPPED, STEAM, valve)
        async with running(io) as agent:
            assert agent.holds("temperature(-12.3)") and agent.now == 0
            await until(lambda: unit.hr[10] == 625 and unit.coil[4] == 0)
            unit.di[3] = 1
            await until(lambda: unit.hr[10] == 0)
            unit.di[3] = 0
            await until(lambda: unit.hr[10] == 625)
    assert unit.written("hr", 10)[0] == [625], "the first step waits for the first scan"
    assert unit.hr[10] == 0
    assert bdi.replay("run.db").ok


async def test_neighbours_are_one_request_and_keep_their_places_in_each_order():
    unit = Unit()
    unit.hr[0:12] = [
        *words(">f", 23.4),
        *words(">f", -7.25)[::-1],
        *words(">d", 1e-3)[::-1],
        *words("<f", 5.5),
        *words(">I", 4_000_000_000),
    ]
    unit.hr[14] = 0b100
    async with Server(unit) as server:
        io = toml(
            {"url": server.url},
            level("a", "hr:0", type="float32"),
            level("b", "hr:2", type="float32", word_order="little"),
            level("c", "hr:4", type="float64", word_order="little"),
            level("d", "hr:8", type="float32", word_order="little", byte_order="little"),
            level("e", "hr:10", type="uint32", offset=1),
            {"belief": "stopped", "address": "hr:14.2"},
        )
        async with running(io) as agent:
            found = {tag.name[7]: tag.value for tag in agent.tags[:5]}
            assert found == {"a": 23.4, "b": -7.25, "c": 1e-3, "d": 5.5, "e": 4_000_000_001}
            assert agent.holds('level("b", -7.25) and stopped')
    assert set(unit.reads) == {("hr", 0, 15)}


async def test_one_failed_sensor_or_wrong_address_hides_nothing_else():
    unit, records = Unit(), []
    unit.hr[0:5] = 200, *words(">f", 1.0), 7, 8
    unit.lacks = {("hr", 3)}
    async with Server(unit) as server:
        tags = level("nan", "hr:1", type="float32"), level("gone", "hr:3"), level("ok", "hr:4")
        io = toml({"url": server.url}, TEMPERATURE, STOPPED, *tags)
        async with running(io, on_record=records.append) as agent:
            assert agent.holds('temperature(20) and level("ok", 8) and not level("gone", _)')
            unit.hr[0:3], unit.di[3] = [9_999, *words(">f", float("nan"))], 1
            await agent.until("stopped")
            await scans(agent)
            assert agent.holds('not temperature(_) and not level("nan", _) and link("plc")')
            assert len(texts(records, "bad")) == 3, "each is said once"
            assert "illegal address" in agent.tags[3].problem
            unit.hr[0], unit.lacks = 300, set()
            await agent.until('temperature(30) and level("gone", 7)')


async def test_a_device_that_restarts_blank_gets_the_present_image():
    unit = Unit()
    async with Server(unit) as server:
        valve = {"output": 'valve("inlet")', "address": "coil:0"}
        io = toml({"url": server.url, "refresh": "1h"}, TEMPERATURE, STEAM, valve)
        async with running(io) as agent:
            await until(lambda: unit.hr[10] == 625)
            await server.stop()
            await agent.until('not link("plc") and not temperature(_)')
            assert not agent.links["plc"].up and agent.links["plc"].error and not agent.ended
            unit.writes.clear()
            unit.coil[0] = 1
            await server.start()
            await until(lambda: unit.written("hr", 10) and unit.coil[0] == 0)
            assert unit.written("hr", 10) == [[625]], "the 0 of the outage is no backlog"
            assert agent.links["plc"].losses == 1
    assert bdi.replay("run.db").ok


async def test_outputs_are_refreshed_and_steady_readings_stay_fresh():
    unit, records = Unit(), []
    async with Server(unit) as server:
        io = toml({"url": server.url, "refresh": "100ms", "heartbeat": "hr:99"}, TEMPERATURE, STEAM)
        async with running(io, on_record=records.append) as agent:
            await until(lambda: unit.hr[10] == 625)
            unit.hr[10] = 1
            await until(lambda: unit.hr[10] == 625 and agent.now > 1.2)
            assert texts(records, "output") == ["output steam 62.5"]
            agent.detach()
            await until(lambda: unit.hr[10] == 0)
            beats = unit.written("hr", 99)
            await anyio.sleep(0.1)
    assert beats == unit.written("hr", 99) == [[n + 1] for n in range(len(beats))] and beats


async def test_a_button_sends_once_for_each_press_and_not_for_one_during_an_outage():
    unit = Unit()
    unit.coil[0] = 1
    async with Server(unit) as server:
        io = toml({"url": server.url}, {"input": "start", "address": "coil:0"})
        async with running(io) as a:
            for pressed in (0, 1, 0, 1, 0):
                unit.coil[0] = pressed
                await scans(a)
            await server.stop()
            await a.until('not link("plc")')
            unit.coil[0] = 1
            await server.start()
            await scans(a)
            assert a.holds("starts(2)")


async def test_a_refused_write_is_journaled_once_and_tried_again():
    unit, records = Unit(), []
    unit.refuses = {("hr", 10)}
    async with Server(unit) as server:
        io = toml({"url": server.url, "refresh": "30ms", "timeout": "300ms"}, TEMPERATURE, STEAM)
        with pytest.raises(bdi.field.UnsafeOutputs, match=r"steam on plc at hr:10"):
            async with running(io, on_record=records.append) as agent:
                await scans(agent, 8)
                assert texts(records, "refuse") == [
                    "refuse output steam 62.5 (plc at hr:10: Modbus exception 3 (illegal value))"
                ]
                unit.refuses = set()
                await until(lambda: unit.hr[10] == 625)
                unit.refuses = {("hr", 10)}
    assert bdi.replay("run.db").ok


async def test_a_value_that_does_not_fit_is_never_wrapped():
    unit, records = Unit(), []
    async with Server(unit) as server:
        io = toml({"url": server.url}, {"output": "count", "address": "hr:0", "type": "int16"})
        async with running(io, ECHO, on_record=records.append) as agent:
            await agent.step(send=[("set", 5)])
            await until(lambda: unit.hr[0] == 5)
            await agent.step(send=[("set", 70_000)])
            await until(lambda: texts(records, "refuse"))
    assert "70000 does not fit int16" in texts(records, "refuse")[0]
    assert {values[0] for values in unit.written("hr", 0)} == {0, 5}


async def test_shadow_decides_and_writes_nothing():
    unit = Unit()
    async with Server(unit) as server:
        io = toml({"url": server.url, "heartbeat": "hr:99"}, TEMPERATURE, STEAM)
        async with running(io, shadow=True) as agent:
            await scans(agent)
            assert agent.outputs["steam"] == 62.5
    assert unit.writes == []


async def test_a_resume_decides_only_once_it_has_the_first_scan_of_each_device():
    program = """
    agent Two {
      belief level(tank: String, latest percent: Float) expires 300ms
      commit single_minded
      desire Made
      intend Make for Made when true
      impossible Made when not level("a", _) or not level("b", _) because "blind"
      plan Make := STOP
    }"""
    records = []
    async with Server(Unit(), Unit()) as server:
        devices = {"plc": {"url": server.url}, "far": {"url": server.url, "unit": 2}}
        io = toml(devices, level("a", "hr:0"), level("b", "hr:0", device="far"))
        async with running(io, program, on_record=records.append) as agent:
            agent.detach()
        await anyio.sleep(0.35)
        async with bdi.field.resume("run.db", io, on_record=records.append) as agent:
            assert len(texts(records, "start")) == 1 and not texts(records, "abort")
    assert bdi.replay("run.db").ok


@pytest.mark.parametrize(
    "spoil",
    [
        lambda frame: frame[:-2],
        lambda frame: frame[:5] + bytes([5]) + frame[6:8] + bytes([2]) + frame[9:11],
        lambda frame: frame[:5] + bytes([3, frame[6], 0x83, 4]),
    ],
    ids=["cut frame", "short list", "exception"],
)
async def test_a_spoiled_answer_gives_no_value_and_the_next_good_one_is_believed(spoil):
    unit, spoiled = Unit(), []

    def trace(sending, frame):
        if sending and unit.hr[0] == 99:
            spoiled.append(frame)
            return spoil(frame)
        return frame

    records = []
    async with Server(unit, trace_packet=trace) as server:
        io = toml({"url": server.url, "timeout": "150ms"}, level("a", "hr:0"), level("b", "hr:1"))
        async with running(io, on_record=records.append) as agent:
            unit.hr[0:2] = 99, 99
            await until(lambda: len(spoiled) >= 2)
            unit.hr[0:2] = 1, 2
            await agent.until('level("a", 1) and level("b", 2)')
    assert not any("99" in record.text for record in records if "level" in record.text)


@asynccontextmanager
async def serial_line(*units):
    """The server on one pty and the client's end on another, joined as by a cable."""
    loop, (near, near_end), (far, far_end) = asyncio.get_running_loop(), os.openpty(), os.openpty()
    for one, other, end in ((near, far, near_end), (far, near, far_end)):
        tty.setraw(end)
        loop.add_reader(one, lambda one=one, other=other: os.write(other, os.read(one, 999)))
    try:
        async with Server(*units, serial=os.ttyname(far_end)) as server:
            server.url = f"modbus+rtu://{os.ttyname(near_end)}"
            yield server
    finally:
        for descriptor in (near, far, near_end, far_end):
            loop.remove_reader(descriptor)
            os.close(descriptor)


BOTH = pytest.mark.parametrize("serve", [Server, serial_line], ids=["tcp", "rtu"])


@BOTH
async def test_with_two_units_on_one_link_and_one_silent_the_other_stays_fresh(serve):
    unit, records = Unit(), []
    async with serve(unit) as server:
        silent = {"url": server.url, "unit": 2, "timeout": "100ms"}
        devices = {"plc": {"url": server.url}, "silent": silent}
        io = toml(devices, TEMPERATURE, STEAM, level("a", "hr:0", device="silent"))
        async with running(io, on_record=records.append) as agent:
            await until(lambda: agent.now > 1.3)
            assert agent.holds('link("plc") and not link("silent")') and unit.hr[10] == 625
            assert texts(records, "output") == ["output steam 62.5"]


@BOTH
async def test_a_late_answer_never_fills_another_request(serve):
    unit, records = Unit(), []
    unit.hr[0], unit.hr[100] = 11, 22
    async with serve(unit) as server:
        io = toml({"url": server.url, "timeout": "60ms"}, level("a", "hr:0"), level("b", "hr:100"))
        async with running(io, on_record=records.append) as agent:
            for late in (0.07, 0.17, 0.19, 0.38):
                await agent.until('link("plc")')
                reads = len(unit.reads)
                await until(lambda reads=reads: len(unit.reads) > reads + 3)
                unit.on_read = hold_up_the_second_block(unit, late)
                await agent.until('not link("plc")')
            await agent.until('link("plc")')
    seen = " ".join(record.text for record in records)
    assert 'level("a", 11' in seen and 'level("a", 22' not in seen and 'level("b", 11' not in seen


def hold_up_the_second_block(unit, seconds):
    def on_read():
        if unit.delay:
            unit.delay, unit.on_read = 0, lambda: None
        elif unit.reads[-1] == ("hr", 0, 1):
            unit.delay = seconds

    return on_read
