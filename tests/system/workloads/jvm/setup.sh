ln -s /usr/lib/jvm/java-17-openjdk-*/bin/java /app/java
install -d -o app -g app /var/lib/ledger
