import signal

import anyio
import pytest

import bdi
from tests.cli.programs import CRANE


@pytest.mark.parametrize("backend", ["asyncio", "trio"])
@pytest.mark.parametrize("again", [False, True])
def test_a_signal_ends_in_order_and_a_second_detaches(backend, again):
    async def park():
        if again:
            signal.raise_signal(signal.SIGINT)
            await anyio.sleep_forever()

    async def host():
        async with bdi.live.start(bdi.loads(CRANE), actions={"park": park}, signals=True) as live:
            await live.step()
            signal.raise_signal(signal.SIGTERM)
            await anyio.sleep_forever()
        return live

    before = signal.getsignal(signal.SIGTERM)
    live = anyio.run(host, backend=backend)
    assert (live.ending.because, live.ended) == ("terminated", not again)
    assert live.outputs == {"motor": False}
    assert signal.getsignal(signal.SIGTERM) == before
