plugin_paths = { "/usr/local/lib/prosody/modules" }
modules_enabled = {
	"disco", "roster", "saslauth", "tls", "dialback", "private", "ping", "register", "mam",
	"admin_shell", "posix",
}
pidfile = "/run/prosody/prosody.pid"
authentication = "internal_hashed"
allow_registration = true
certificates = "certs"
http_ports = { 5280 }
https_ports = { }
log = {
	info = "/var/log/prosody/prosody.log",
	error = "/var/log/prosody/prosody.err",
	{ levels = { "error" }, to = "syslog" },
}

VirtualHost "localhost"

Component "files.localhost" "http_file_share"
	http_host = "127.0.0.1"

-- more hosts
