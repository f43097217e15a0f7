import asyncio

from pi_retype.runs.clock import Clock


async def test_a_pause_does_not_count():
    clock, rang = Clock(), asyncio.Event()
    start = clock.now()
    clock.after(0.05, rang.set)
    clock.pause()
    paused_at = clock.now()
    await asyncio.sleep(0.1)
    clock.pause()
    assert (clock.now(), rang.is_set()) == (paused_at, False)
    clock.resume()
    await rang.wait()
    assert clock.now() >= start + 0.05


async def test_a_timer_cancelled_during_a_pause_stays_silent():
    clock, rang = Clock(), []
    clock.pause()
    with clock.after(0, lambda: rang.append("cancelled")):
        clock.after(0, lambda: rang.append("kept"))
        await asyncio.sleep(0.01)
    clock.resume()
    await asyncio.sleep(0.01)
    assert rang == ["kept"]
