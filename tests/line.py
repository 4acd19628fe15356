"""A page's connection to the server, which a test can delay or cut."""

from browser import PATIENCE, settle
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

# Streamlit names the session that it wants back in the third protocol of its socket.
_FORGET_SESSION = """() => {
  window.WebSocket = new Proxy(WebSocket, {
    construct: (Socket, [url, protocols]) => new Socket(url, protocols.slice(0, 2)),
  });
}"""


class Line:
    def __init__(self, page):
        self.page, self.held, self.sessions = page, None, []
        page.route_web_socket("**/stream", self.connect)
        page.reload()
        page.wait_for_selector("h1")
        settle(page)

    def connect(self, browser):
        self.browser, self.server = browser, browser.connect_to_server()
        self.server.on_message(self.arrive)

    def arrive(self, message):
        if session := ForwardMsg.FromString(message).new_session.initialize.session_id:
            self.sessions.append(session)
        if self.held is None:
            self.browser.send(message)
        else:
            self.held.append(message)

    def unanswered(self, action):
        """Act, and wait until the server has finished a run of which the page knows nothing."""
        self.held = self.held or []
        first = len(self.held)
        action()
        for _ in range(PATIENCE // 50):
            if any(ForwardMsg.FromString(x).HasField("script_finished") for x in self.held[first:]):
                return
            self.page.wait_for_timeout(50)
        raise TimeoutError("no run finished")

    def release(self, *, slowly=False):
        """Pass on what was held back. `slowly` has each message drawn by itself."""
        while self.held:
            self.browser.send(self.held.pop(0))
            if slowly:
                self.page.evaluate("new Promise(go => requestAnimationFrame(() => setTimeout(go)))")
        self.held = None

    def cut(self, *, lost):
        """Cut the line and hold back the run that follows. With `lost`, it is a new visit's."""
        before, self.held = self.sessions[-1], None
        if lost:
            self.page.evaluate(_FORGET_SESSION)
        self.unanswered(lambda: (self.server.close(), self.browser.close()))
        assert (self.sessions[-1] != before) == lost
