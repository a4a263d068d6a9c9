"""Asynchronous requests, the GIL, exiting, and calls that must not crash. Risky cases run in a subprocess."""

import contextlib
import copy
import gc
import inspect
import itertools
import pickle
import signal
import sys
import threading
import weakref

import numpy as np
import pytest
from python_support import (
    CORE,
    assert_same,
    call_in_subprocess,
    endless_model,
    finish,
    floats,
    identity,
    inputs,
    raises_error,
    request_for,
    start_call,
    wait_until,
)

import ocellus as oc
from ocellus import ops


def test_a_callback_runs_before_wait_returns_and_may_start_again():
    [x] = inputs([1])
    request, seen = request_for(oc.Model(x + 1, [x])), []

    def callback(error):
        seen.append((error, request.get_output_tensor().data.item()))
        if len(seen) < 3:
            request.start_async(request.get_output_tensor().data)

    request.set_callback(callback)
    request.start_async([[0]])
    assert request.wait(120)
    assert seen == [(None, 1), (None, 2), (None, 3)]


def test_a_running_request_is_busy_until_it_is_cancelled():
    request, seen = request_for(endless_model()), []
    request.set_callback(seen.append)
    request.start_async([[0]])
    try:
        assert request.wait(0.01) is False
        for call in (request.infer, request.start_async, request.get_output_tensor):
            with raises_error("busy"):
                call()
    finally:
        request.cancel()
    with raises_error(kind=oc.Cancelled):
        request.wait(120)
    assert [*map(type, seen)] == [oc.Cancelled]


def test_errors_of_the_inference_and_of_the_callback_reach_the_caller():
    a, b = inputs([-1], [-1])
    request, seen = request_for(oc.Model(a + b, [a, b])), []
    request.set_callback(seen.append)
    request.start_async([[1, 2], [1, 2, 3]])
    with raises_error("disagree"):
        request.wait(120)
    assert "disagree" in str(seen[0])
    request.set_callback(lambda error: 1 / 0)
    request.start_async([[1], [2]])
    with raises_error(kind=ZeroDivisionError):
        request.wait(120)
    assert_same(request.infer()[0], [3])
    assert request.wait(120)


def lets_other_threads_run(call):
    """With a huge switch interval, another thread can run only if `call` releases the GIL."""
    sys.setswitchinterval(1e6)
    go, ran = threading.Event(), []
    threading.Thread(target=lambda: go.wait() and ran.append(True)).start()
    go.set()
    for _ in range(20_000):
        call()
        if ran:
            return True
    return False


def release_the_gil():
    model = identity([1])
    request, tensor, endless = request_for(model), oc.Tensor("f32", [1]), request_for(endless_model())
    assert not lets_other_threads_run(model.validate)
    assert lets_other_threads_run(lambda: CORE.compile_model(model))
    assert lets_other_threads_run(request.infer)
    assert lets_other_threads_run(lambda: model.evaluate([tensor], outputs=[tensor]))
    endless.start_async()
    assert lets_other_threads_run(lambda: endless.wait(0.001))


def cancel_from_another_thread():
    request, raised = request_for(endless_model()), []

    def infer():
        with pytest.raises(oc.Cancelled) as caught:
            request.infer()
        raised.append(caught.type)

    thread = threading.Thread(target=infer)
    thread.start()
    wait_until(lambda: request.cancel() or not thread.is_alive())
    assert raised == [oc.Cancelled]


def drop_running_requests():
    compiled, done, alive = CORE.compile_model(identity([4])), threading.Semaphore(0), []
    for _ in range(300):
        request, array = compiled.create_infer_request(), floats([1, 2, 3, 4])
        # Half of the requests form a reference cycle with their callbacks.
        held = request if len(alive) % 4 else None
        request.set_callback(lambda error, held=held: done.release())
        request.start_async(array, share_inputs=True)
        alive += [weakref.ref(request), weakref.ref(array)]
    del request, array, held
    assert all(done.acquire(timeout=120) for _ in range(300))
    wait_until(lambda: [gc.collect(), *(ref() for ref in alive if ref() is not None)][1:] == [])


def share_one_request():
    request, answers = request_for(identity([-1])), []

    def use(size):
        for _ in range(300):
            with contextlib.suppress(oc.Error):
                answers.append(request.infer(np.full(size, size), share_inputs=size % 2 == 0)[0])
            with contextlib.suppress(oc.Error):
                request.get_output_tensor().data.sum()
                request.start_async()
                request.wait()

    sys.setswitchinterval(1e-5)
    threads = [threading.Thread(target=use, args=[size]) for size in (1, 30, 501, 70_000)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert answers
    assert all((answer == answer.size).all() for answer in answers)


def exit_with_inferences_running():
    compiled, calls = CORE.compile_model(identity([4])), threading.Semaphore(0)
    again = compiled.create_infer_request()
    again.set_callback(lambda error: calls.release() or again.start_async(np.ones(4, "f"), share_inputs=True))
    again.start_async()
    oc.register_onnx_converter("test.Kept", lambda node: node.inputs)

    def infer_for_ever():
        while True:
            compiled(np.ones(4, "f"))

    threading.Thread(target=infer_for_ever, daemon=True).start()
    assert all(calls.acquire(timeout=120) for _ in range(50))
    request_for(endless_model()).start_async()


def make_invalid_calls():
    """Calls every function with invalid arguments. Any exception is acceptable, but a crash is not."""
    a, b = inputs([2], [2, 2])
    model = oc.Model(a + b, [a, b])
    processor, compiled = oc.PrePostProcessor(model), CORE.compile_model(model)
    sink = ops.assign("v", a)
    first, last = processor.input(0), processor.output()
    owners = [ops, a, (a + b).node, sink, model, oc.Tensor("f32", [2]), processor, first, first.tensor()]
    owners += [
        first.preprocess(),
        first.model(),
        last,
        last.tensor(),
        compiled,
        compiled.create_infer_request(),
    ]
    blanks = [kind.__new__(kind) for kind in (oc.Tensor, oc.Port, oc.Node, oc.Model, type(first))]
    wrong = [None, -1, 2**62, "?", [None], [sink], np.zeros((0, 3)), sink, b, model.output()]
    functions = [oc.Tensor, oc.Model, oc.PrePostProcessor, oc.find_results, CORE.compile_model]
    for owner in owners:
        for name in dir(owner):
            member = inspect.getattr_static(owner, name)
            if isinstance(member, property):
                functions += [member.fget, lambda value, o=owner, n=name: setattr(o, n, value)]
            elif not name.startswith("_") and callable(getattr(owner, name)):
                functions += [getattr(owner, name), getattr(type(owner), name, None)]
    calls = [(), *zip(wrong + blanks), *itertools.product(wrong, repeat=2)]
    for function, arguments in itertools.product(functions, calls):
        with contextlib.suppress(Exception):
            function(*arguments)
    for owner, use in itertools.product(
        owners + blanks, [repr, str, copy.copy, lambda x: pickle.dumps(x, 0)]
    ):
        with contextlib.suppress(Exception):
            use(owner)


@pytest.mark.parametrize(
    "scenario",
    [
        release_the_gil,
        cancel_from_another_thread,
        drop_running_requests,
        share_one_request,
        exit_with_inferences_running,
        make_invalid_calls,
    ],
)
def test_the_interpreter_neither_hangs_nor_crashes(scenario):
    call_in_subprocess(scenario)


def wait_for_ever():
    request = request_for(endless_model())
    request.start_async()
    print("waiting", flush=True)
    request.wait()


def test_ctrl_c_ends_a_wait():
    process = start_call(wait_for_ever)
    assert process.stdout.readline() == "waiting\n"
    process.send_signal(signal.SIGINT)
    assert finish(process, status=-signal.SIGINT).stderr.endswith("KeyboardInterrupt\n")


def test_a_step_may_change_its_own_processor():
    processor = oc.PrePostProcessor(identity([1]))
    steps = processor.input().preprocess()
    steps.custom(lambda port: [steps.mean(1) for _ in range(100)] and port).scale(2)
    assert_same(CORE.compile_model(processor.build())([[8]])[0], [4])


def test_a_cycle_is_an_error():
    [x] = inputs([1])
    y = ops.relu(x)
    model = oc.Model(y, [x])
    y.node.set_input(0, model.output())
    with raises_error("cycle"):
        CORE.compile_model(model)
    y.node.set_input(0, x)
