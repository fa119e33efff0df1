"""HTTP/1.1 on asyncio and llhttp, with a WSGI application in threads behind it.

A small query takes less time than an ASGI server, or a change of threads, would add to it.
"""
