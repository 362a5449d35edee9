#!/usr/bin/env python3
"""Gets one shader from the daemon, with stock grpcio.

Make the modules that it imports, and put their folder on PYTHONPATH:

    protoc -I PROTOS --python_out=. --grpc_python_out=. \\
        --plugin=protoc-gen-grpc_python="$(command -v grpc_python_plugin)" \\
        PROTOS/shadercache/v1/*.proto
"""

import argparse
import hashlib
import random
import sys
from pathlib import Path

import grpc
from shadercache.v1 import cache_pb2, cache_pb2_grpc, shader_pb2

CHUNK_BYTES = 1 << 20
TIMEOUT_SECONDS = 120


def ask(
    stub: cache_pb2_grpc.ShaderCacheStub, name: str, code: bytes
) -> cache_pb2.Result:
    """Asks by digest, and sends the code only if the daemon lacks it."""
    digest = shader_pb2.Digest(
        sha256=hashlib.sha256(code).digest(), size_bytes=len(code)
    )
    item = cache_pb2.Item(
        input=shader_pb2.Blob(digest=digest),
        name=name,
        ask_id=random.getrandbits(64),
    )
    batch = cache_pb2.Batch(items=[item])
    lookup = cache_pb2.LookupRequest(batch=batch, will_compile=True)
    result: cache_pb2.Result = stub.Lookup(lookup, TIMEOUT_SECONDS).results[0]
    if not result.HasField("miss"):
        return result
    if not result.miss.has_input:
        chunks = (
            cache_pb2.UploadRequest(
                digest=digest, chunk=code[at:at + CHUNK_BYTES]
            )
            for at in range(0, max(len(code), 1), CHUNK_BYTES)
        )
        stub.Upload(chunks, TIMEOUT_SECONDS)
    request = cache_pb2.CompileRequest(batch=batch)
    (response,) = stub.Compile(request, TIMEOUT_SECONDS)
    result = response.results[0]
    return result


def bytes_of(
    stub: cache_pb2_grpc.ShaderCacheStub, artifact: shader_pb2.Blob
) -> bytes:
    """Downloads an artifact that was too large to come along."""
    data = artifact.data
    if not artifact.HasField("data"):
        request = cache_pb2.DownloadRequest(digest=artifact.digest)
        parts = stub.Download(request, TIMEOUT_SECONDS)
        data = b"".join(part.chunk for part in parts)
    if hashlib.sha256(data).digest() != artifact.digest.sha256:
        sys.exit("the artifact does not match its digest")
    return data


def main() -> None:
    parser = argparse.ArgumentParser(description="Gets a shader optimised.")
    parser.add_argument("--server", default="127.0.0.1:7470")
    parser.add_argument("input", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()

    no_proxy = [("grpc.enable_http_proxy", 0)]
    with grpc.insecure_channel(arguments.server, no_proxy) as channel:
        stub = cache_pb2_grpc.ShaderCacheStub(channel)
        result = ask(stub, arguments.input.name, arguments.input.read_bytes())
        if result.HasField("error"):
            sys.exit(f"{arguments.input}: {result.error.message}")
        arguments.output.write_bytes(bytes_of(stub, result.shader.artifact))
    verdict = shader_pb2.Verdict.Name(result.shader.verdict)
    print("hit" if result.hit else "miss", verdict)


if __name__ == "__main__":
    try:
        main()
    except grpc.RpcError as error:
        sys.exit(error.details())
    except OSError as error:
        sys.exit(str(error))
