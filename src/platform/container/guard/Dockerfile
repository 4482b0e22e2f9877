# The image of the egress guard: a shell, nft and dnsmasq. Its script and its list come with its container.
ARG BASE=debian:trixie-20261005-slim@sha256:a29215f6a35e51e22adffa17f89e9d2ef06214e64a2bad10d765c46aea49f11f
FROM $BASE
RUN command -v nft && command -v dnsmasq || { \
      apt-get update && apt-get install --yes --no-install-recommends nftables dnsmasq-base && \
      rm -rf /var/lib/apt/lists; \
    }
