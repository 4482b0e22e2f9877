# The images are stand-ins: each service is a Debian program that was recorded by itself.
services:
  balancer:
    image: example/haproxy
    ports: ["80:80"]
  web:
    image: example/nginx
    healthcheck:
      test: [CMD, curl, -fs, "http://localhost/"]
    volumes:
      - logs:/var/log/nginx
  shop:
    image: example/gunicorn
    user: "1000"
    working_dir: /app
  cache:
    image: example/redis
    user: "999"
    volumes:
      - cache:/var/lib/redis
  feeds:
    image: example/curl
    dns: 192.0.2.53
    volumes:
      - feeds:/srv/out
volumes:
  cache:
  feeds:
  logs:
