from urllib.parse import unquote

from boxql.endpoint.replies import notice_headers, refuse


def test_a_notice_stays_one_line_of_ascii():
    notice = "Unknown: <urn:né>\r\nSet-Cookie: x"
    ((_, value),) = notice_headers([notice])
    assert value.isascii()
    assert value.isprintable()
    assert unquote(value) == notice


def test_many_long_notices_still_pass_a_proxy_and_say_that_some_are_left_out():
    headers = notice_headers(["é" * 5000] * 300)
    assert sum(len(name) + len(value) + 4 for name, value in headers) < 4000
    assert headers[-1][1] == f"{300 - len(headers) + 1} more notices: see /explain"


def test_a_fault_of_the_server_is_logged_and_not_shown(caplog):
    reply = refuse(KeyError("internal"))
    assert (reply.status, b"internal" in reply.body, "internal" in caplog.text) == (500, False, True)
