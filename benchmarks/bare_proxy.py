"""The least that forwarding can cost on the proxy's libraries: uvicorn in front, aiohttp behind, and nothing else."""

import socket
import sys

import aiohttp
import uvicorn
import uvloop


async def main(upstream: str) -> None:
    async with aiohttp.ClientSession(auto_decompress=False) as session:

        async def forward(scope, receive, send) -> None:
            headers = {name.decode(): value.decode() for name, value in scope["headers"] if name != b"host"}
            body = (await receive())["body"]
            async with session.request(scope["method"], upstream + scope["path"], data=body, headers=headers) as reply:
                await send({"type": "http.response.start", "status": reply.status, "headers": reply.raw_headers})
                await send({"type": "http.response.body", "body": await reply.read()})

        listener = socket.create_server(("127.0.0.1", 0))
        print(f"Serving on http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
        await uvicorn.Server(uvicorn.Config(forward, lifespan="off", log_level="error")).serve([listener])


if __name__ == "__main__":
    uvloop.run(main(sys.argv[1]))
