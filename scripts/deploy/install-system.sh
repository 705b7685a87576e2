#!/bin/sh
# What both images need besides Node and Consort.
set -eu

# tini reaps the processes that a model leaves behind, which Node cannot.
apt-get update
DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends ca-certificates python3 python3-venv tini
rm -rf /var/lib/apt/lists/*

python3 -m venv /opt/python
/opt/python/bin/pip install --no-cache-dir --requirement "$(dirname "$0")/requirements.txt"

# Some Python libraries look their user up by its number.
useradd --uid 10001 --user-group --no-create-home --home-dir /tmp consort
mkdir /models
