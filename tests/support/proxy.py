"""A TLS proxy on loopback that adds no headers at all."""

import asyncio
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress


@contextmanager
def tls_proxy(folder, port, target):
    """Gives the path of its certificate, which is for localhost."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)

    async def pump(reader, writer):
        with suppress(OSError):
            while chunk := await reader.read(2**16):
                writer.write(chunk)
        writer.close()

    async def relay(reader, writer):
        answers, questions = await asyncio.open_connection("127.0.0.1", target)
        await asyncio.gather(pump(reader, questions), pump(answers, writer))

    async def serve():
        server = await asyncio.start_server(relay, "127.0.0.1", port, ssl=context)
        started.set()
        await asyncio.to_thread(ended.wait)
        server.close()

    started, ended = threading.Event(), threading.Event()
    threading.Thread(target=asyncio.run, args=[serve()], daemon=True).start()
    started.wait(60)
    try:
        yield str(certificate)
    finally:
        ended.set()
