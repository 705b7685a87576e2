# From the root of a clone:
#
#   docker build -f scripts/deploy/Dockerfile --target cpu -t consort:cpu .
#   docker build -f scripts/deploy/Dockerfile --target cuda -t consort:cuda .
#
# The server writes only to /tmp and /dev/shm, so the root may be read-only. Python models share tensors through
# /dev/shm if it has room for the whole memory budget (--shm-size), and otherwise through /tmp.

FROM node:24-bookworm-slim AS build
WORKDIR /src
COPY . .
RUN npm pack --pack-destination /tmp \
  && npm install --global --prefix /opt/consort /tmp/consort-*.tgz

FROM build AS build-cuda
RUN /opt/consort/bin/consort install-cuda

FROM nvidia/cuda:12.6.3-cudnn-runtime-ubuntu24.04 AS cuda
COPY scripts/requirements.txt scripts/deploy/install-system.sh /opt/setup/
RUN sh /opt/setup/install-system.sh
COPY --from=build-cuda /usr/local/bin/node /usr/local/bin/node
COPY --from=build-cuda /opt/consort /opt/consort
ENV PATH=/opt/consort/bin:/opt/python/bin:$PATH HOME=/tmp
USER 10001:10001
EXPOSE 8000 8001 8002
ENTRYPOINT ["tini", "--", "consort"]
CMD ["serve", "--model-repository=/models", "--host=0.0.0.0"]

# Last, so that it is what a build with no target makes.
FROM node:24-bookworm-slim AS cpu
COPY scripts/requirements.txt scripts/deploy/install-system.sh /opt/setup/
RUN sh /opt/setup/install-system.sh
COPY --from=build /opt/consort /opt/consort
ENV PATH=/opt/consort/bin:/opt/python/bin:$PATH HOME=/tmp
USER 10001:10001
EXPOSE 8000 8001 8002
ENTRYPOINT ["tini", "--", "consort"]
CMD ["serve", "--model-repository=/models", "--host=0.0.0.0"]
