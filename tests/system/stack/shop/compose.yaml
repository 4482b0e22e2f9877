services:
  web:
    image: ${STACK}-web
    pull_policy: never
    healthcheck: {test: [CMD, curl, -fsS, "http://127.0.0.1/health"], interval: 2s, timeout: 30s, retries: 30}
    depends_on: {api: {condition: service_healthy}}
  api:
    image: ${STACK}-api
    pull_policy: never
    environment: {API_KEY: key-in-the-environment-4711}
    volumes: [orders:/var/lib/api]
    healthcheck: {test: [CMD, /api, 127.0.0.1, "8080"], interval: 2s, timeout: 30s, retries: 30}
    depends_on: {cache: {condition: service_healthy}}
  cache:
    image: ${STACK}-cache
    pull_policy: never
    user: redis
    command: [redis-server, --dir, /var/lib/redis, --protected-mode, "no", --requirepass, "pa$$word-4711"]
    volumes: [cache:/var/lib/redis]
    healthcheck:
      test: test "$$(redis-cli --no-auth-warning -a 'pa$$word-4711' ping)" = PONG
      interval: 2s
      timeout: 30s
      retries: 30
    pre_stop:
      - command: [redis-cli, --no-auth-warning, -a, "pa$$word-4711", save]
volumes: {orders: {}, cache: {}}
networks:
  default: {name: "${STACK}", external: true}
