gm convert -size 1600x1200 gradient:red-blue /app/upload.jpg
