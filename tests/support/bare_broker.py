"""A listening socket that greets a link as a broker would, and leaves the rest to the test."""

ACCEPTED, GRANTED = b"\x20\x02\x00\x00", b"\x90\x03\x00\x01\x00"


def accept(server):
    connection, _ = server.accept()
    connection.recv(1000)
    connection.sendall(ACCEPTED)
    connection.recv(1000)
    connection.sendall(GRANTED)
    return connection
