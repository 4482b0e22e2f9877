x-tools: &tools {image: "${BASE}", pull_policy: never, network_mode: none, init: true}
x-reader: &reader
  <<: *tools
  command: [sh, -c, "cat /run/secrets/* /etc/*.conf > /dev/null 2>&1; :"]
services:
  app:
    <<: *tools
    deploy: {replicas: 2}
    command: [sh, -c, "trap 'exit 0' TERM; while sleep 1; do :; done"]
    # Each check takes longer than the time between two.
    healthcheck: {test: [CMD, sleep, "0.5"], interval: 100ms}
    pre_stop: [{command: [sleep, "0.5"], user: daemon}]
    depends_on: {lookup: {condition: service_completed_successfully}}
  # Its answer has eight aliases, in over 512 bytes.
  lookup:
    image: ${BASE}
    pull_policy: never
    command:
      - bash
      - -c
      - |
        read -r address _ < <(getent ahostsv4 resolver)
        printf 'nameserver %s\noptions edns0 attempts:5\n' "$$address" > /etc/resolv.conf
        timeout 2 bash -c ': < /dev/tcp/login.idp.test/443'; :
    depends_on: {resolver: {condition: service_healthy}}
  resolver:
    image: ${BASE}
    pull_policy: never
    healthcheck: {test: [CMD, bash, -c, ": < /dev/tcp/127.0.0.1/53"], interval: 500ms, retries: 100}
    command:
      - sh
      - -c
      - |
        own=$$(getent ahostsv4 resolver)
        long=a-long-name-of-a-front-door-in-some-region-of-some-cloud
        set -- --cname=login.idp.test,$$long.1.test --host-record=$$long.8.test,$${own%% *}
        for at in 1 2 3 4 5 6 7; do set -- "$$@" --cname=$$long.$$at.test,$$long.$$((at + 1)).test; done
        exec dnsmasq --no-daemon --user=root --group=root --no-resolv --local=/test/ "$$@"
  file-secret: {<<: *reader, secrets: [file]}
  copied-secret: {<<: *reader, secrets: [{source: copied, uid: "1", gid: "1", mode: 0400}]}
  file-config: {<<: *reader, configs: [{source: file, target: /etc/app.conf}]}
  file-mount: {<<: *reader, volumes: ["./secret:/etc/app.conf:ro"]}
  open-secret: {<<: *reader, secrets: [copied]}
secrets: {file: {file: ./secret}, copied: {environment: STACK}}
configs: {file: {file: ./secret}}
networks:
  default: {name: "${STACK}", external: true}
