from contextlib import contextmanager
from threading import Thread

from detector.web.hosting import listen, make_server, url_of


@contextmanager
def running(app, port=0):
    """Serve on loopback, on a thread, for the length of this block. Gives the URL."""
    server, listener = make_server(app), listen(port=port)
    thread = Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield url_of(listener)
    finally:
        server.should_exit = True
        thread.join()
