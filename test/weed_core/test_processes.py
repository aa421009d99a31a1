import signal

from weed_core import processes


def test_a_child_can_be_stopped_though_its_parent_blocks_the_signal(tmp_path):
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        child = processes.start(["sleep", "60"], tmp_path / "log", {})
    finally:
        signal.signal(signal.SIGINT, handler)
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
    processes.stop([child])
    assert child.returncode == -signal.SIGINT
