import signal

from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.tools"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Under `nohup` the processes that tests start would ignore a hang-up too. A handler is not
# inherited, so they get the default.
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)
