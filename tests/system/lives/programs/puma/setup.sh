# The folders that the Dockerfile of a new Rails application hands to its user.
install -d -o app -g app /app/db /app/log /app/storage /app/tmp /app/tmp/cache /app/tmp/pids /app/tmp/sockets
