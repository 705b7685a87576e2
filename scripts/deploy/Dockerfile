# From the root of a clone:
#
#   docker build -f scripts/deploy/Dockerfile --target cpu -t consort:cpu .
#   docker build -f scripts/deploy/Dockerfile --target cuda -t consort:cuda .
#
# The server writes only to /tmp, so the root may be read-only.

FROM node:24-bookworm-slim AS build
WORKDIR /src
COPY . .
RUN npm pack --pack-destination /tmp \
  && npm install --global --prefix /opt/consort /tmp/consort-*.tgz

FROM build AS build-cpu
ENV CONSORT_LLAMA_DIR=/opt/llama
RUN /opt/consort/bin/consort install-llama --build cpu

FROM build AS build-cuda
ENV CONSORT_CUDA_DIR=/opt/cuda CONSORT_LLAMA_DIR=/opt/llama
RUN /opt/consort/bin/consort install-cuda
RUN /opt/consort/bin/consort install-llama --build cuda

FROM node:24-bookworm-slim AS base
COPY scripts/requirements.txt scripts/deploy/install-system.sh /opt/setup/
RUN sh /opt/setup/install-system.sh
COPY --from=build /opt/consort /opt/consort
ENV PATH=/opt/consort/bin:/opt/python/bin:$PATH HOME=/tmp CONSORT_LLAMA_DIR=/opt/llama
USER 10001:10001
EXPOSE 8000 8001 8002
ENTRYPOINT ["tini", "--", "consort"]
CMD ["serve", "--model-repository=/models", "--host=0.0.0.0"]

FROM base AS cuda
COPY --from=build-cuda /opt/cuda /opt/cuda
COPY --from=build-cuda /opt/llama /opt/llama
# The driver comes from the host. NVIDIA's container toolkit mounts these parts of it, and GKE mounts it in /usr/local/nvidia.
ENV CONSORT_CUDA_DIR=/opt/cuda \
  NVIDIA_DRIVER_CAPABILITIES=compute,utility \
  LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
  PATH=$PATH:/usr/local/nvidia/bin

# Last, so that it is what a build with no target makes.
FROM base AS cpu
COPY --from=build-cpu /opt/llama /opt/llama
