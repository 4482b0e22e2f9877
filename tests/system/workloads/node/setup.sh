install -d -o app -g app /app/uploads
