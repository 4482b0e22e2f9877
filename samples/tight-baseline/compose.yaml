services:
  web:
    image: example/web
    ports: ["8080:80"]
    read_only: true
    cap_drop: [ALL]
    cap_add: [CHOWN, KILL, NET_BIND_SERVICE, SETGID, SETUID]
    tmpfs: [/run, /tmp]
    volumes:
      - logs:/var/log/nginx
      - ./site:/var/www/html:ro
volumes:
  logs:
