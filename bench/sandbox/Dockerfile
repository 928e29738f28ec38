ARG BASE
FROM $BASE

RUN command -v git || { apt-get update \
    && apt-get install --yes --no-install-recommends git ca-certificates \
    && rm -rf /var/lib/apt/lists/*; }

# Node's images have a user 1000 of their own, with another home.
RUN sed -i '/^[^:]*:[^:]*:1000:/d' /etc/passwd /etc/group \
    && echo 'agent:x:1000:1000::/home/agent:/bin/bash' >>/etc/passwd \
    && echo 'agent:x:1000:' >>/etc/group \
    && install -d -o 1000 -g 1000 /home/agent /workspace

ARG PACKAGE
ARG npm_config_registry
COPY authorities.pem /tmp/
RUN if [ -n "$PACKAGE" ]; then NODE_EXTRA_CA_CERTS=/tmp/authorities.pem \
    npm install --global --prefix /usr/local --no-audit --no-fund --cache /tmp/npm "$PACKAGE"; fi \
    && rm -rf /tmp/* /root/.npm

# The container's main process, which is not root, writes /etc/hosts and /etc/resolv.conf.
RUN chgrp 65534 /etc && chmod g+w /etc

# npm compiles itself into a cache under /tmp. Filled here, that spares each container the work.
USER 1000:1000
RUN mkdir /tmp/warm && cd /tmp/warm && echo '{"scripts": {"test": "true"}}' >package.json \
    && HOME=/tmp/warm npm test --no-update-notifier && rm -rf /tmp/warm
