# From the checkout's top: docker build -f deploy/docker/Dockerfile -t shadercache .

FROM debian:12-slim AS build
COPY . /source
RUN /source/deploy/setup.sh --with-packaging && /source/deploy/debian/build.sh /packages

FROM debian:12-slim
# Mesa has lavapipe, and the drivers for AMD's and Intel's GPUs. NVIDIA's runtime mounts its own.
RUN --mount=from=build,source=/packages,target=/packages \
    apt-get update && \
    apt-get install -y --no-install-recommends /packages/*.deb ca-certificates curl mesa-vulkan-drivers && \
    rm -rf /var/lib/apt/lists/* && \
    install -d -o shadercache -g shadercache -m 700 /var/lib/shadercache
USER shadercache
# It will not start on these addresses without TLS and an access file, or --insecure. Without an
# access file, list the names by which HTTP clients reach the container in SHADERCACHED_HTTP_HOST.
ENV SHADERCACHED_DATA=/var/lib/shadercache \
    SHADERCACHED_LISTEN=0.0.0.0:7470 \
    SHADERCACHED_HTTP=0.0.0.0:7471 \
    SHADERCACHED_LOG_FORMAT=json \
    NVIDIA_DRIVER_CAPABILITIES=graphics
VOLUME /var/lib/shadercache
EXPOSE 7470 7471
HEALTHCHECK CMD ["sh", "-c", "curl -fs http://127.0.0.1:7471/readyz || curl -fsk https://127.0.0.1:7471/readyz"]
ENTRYPOINT ["shadercached"]
