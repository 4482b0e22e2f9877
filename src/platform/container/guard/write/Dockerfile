# The image of the egress guard: a shell, nft and dnsmasq. Its script and its list come with its command.
ARG BASE=debian:trixie-slim
FROM $BASE
RUN command -v nft && command -v dnsmasq || { \
      apt-get update && apt-get install --yes --no-install-recommends nftables dnsmasq-base && \
      rm -rf /var/lib/apt/lists; \
    }
