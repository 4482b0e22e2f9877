environment "production"
bind "tcp://127.0.0.1:3000"
workers 2
threads 1, 5
worker_check_interval 1
pidfile "tmp/pids/server.pid"
state_path "tmp/pids/puma.state"
stdout_redirect "log/puma.log", "log/puma.err", true
log_requests
activate_control_app "tcp://127.0.0.1:9293", auth_token: "secret"
