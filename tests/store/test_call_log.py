from ctxwatch.ledger.call import Call
from ctxwatch.ledger.call_log import PAGE_CALLS, CallLog
from tests.builders import START


def test_a_call_that_was_packed_after_the_first_search_is_found():
    log, keys = CallLog(), [str(number) for number in range(5 * PAGE_CALLS)]
    for key in keys:
        assert log.find(key) is None
        log.append(Call(key, START, START, "gpt-5", 9, 0, 0, 0, 1, 9))
    assert [key for key in keys if log.find(key)] == keys
