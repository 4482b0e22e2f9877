# What a workload's recordings show, written by `sandbox-harden distill`. Do not edit.
sandbox_harden_evidence: 1
read_as:
  versions: [2]
  users: [0]
sources:
  - {name: feeds.files.txt, kind: listing, sha256: "04ed9013b3b728a7b0c34480c4cbb719b2a417f781f77d621d87820aed9a6de0", lines: 28, unread: 0}
  - {name: feeds.strace, kind: strace, sha256: "2ac7df61ddba82db85683753dea20ffee319341715001c3da7b41922c080d479", lines: 807, unread: 0}
architecture: x86_64
user: 0
settled: [seccomp, capabilities, egress, filesystem]
calls:
  access: failed
  arch_prctl: ok
  bind: ok
  brk: ok
  clone3: ok
  close: ok
  connect: ok
  execve: ok
  exit: ok
  exit_group: ok
  fcntl: ok
  futex: ok
  geteuid: ok
  getpeername: ok
  getpid: ok
  getrandom: ok
  getsockname: ok
  getsockopt: ok
  ioctl: ok
  lseek: ok
  madvise: ok
  mmap: ok
  mprotect: ok
  munmap: ok
  newfstatat: ok
  openat: ok
  poll: ok
  pread64: ok
  prlimit64: ok
  read: ok
  recvfrom: ok
  recvmsg: ok
  rseq: ok
  rt_sigaction: ok
  rt_sigprocmask: ok
  sendmmsg: ok
  sendto: ok
  set_robust_list: ok
  set_tid_address: ok
  setsockopt: ok
  socket: ok
  socketpair: ok
  sysinfo: ok
  uname: ok
  write: ok
sockets:
  AF_UNIX: ok
  AF_INET: ok
  AF_INET6: ok
  AF_NETLINK: ok
egress:
  "api.shop.test:443/tcp": {addresses: ["192.0.2.10"], result: ok}
  "cdn.assets.example:8080/tcp": {addresses: ["192.0.2.20", "192.0.2.21"], result: ok}
  "192.0.2.53:53/udp": {addresses: ["192.0.2.53"], resolver: true, result: ok}
writes:
  /srv/out:
    result: ok
    targets: [/srv/out]
    entries: {/srv/out/logo.txt: in-place, /srv/out/orders.txt: in-place}
    leaves_files: true
    writers: [0]
    ownership: "0:0:755"
life:
  programs: {/usr/bin/curl: ok}
  code_files:
    /usr/bin/curl: ok
    /usr/lib/x86_64-linux-gnu/libbrotlicommon.so.1.0.9: ok
    /usr/lib/x86_64-linux-gnu/libbrotlidec.so.1.0.9: ok
    /usr/lib/x86_64-linux-gnu/libc.so.6: ok
    /usr/lib/x86_64-linux-gnu/libcom_err.so.2.1: ok
    /usr/lib/x86_64-linux-gnu/libcrypto.so.3: ok
    /usr/lib/x86_64-linux-gnu/libcurl.so.4.8.0: ok
    /usr/lib/x86_64-linux-gnu/libffi.so.8.1.2: ok
    /usr/lib/x86_64-linux-gnu/libgmp.so.10.4.1: ok
    /usr/lib/x86_64-linux-gnu/libgnutls.so.30.34.3: ok
    /usr/lib/x86_64-linux-gnu/libgssapi_krb5.so.2.2: ok
    /usr/lib/x86_64-linux-gnu/libhogweed.so.6.6: ok
    /usr/lib/x86_64-linux-gnu/libidn2.so.0.3.8: ok
    /usr/lib/x86_64-linux-gnu/libk5crypto.so.3.1: ok
    /usr/lib/x86_64-linux-gnu/libkeyutils.so.1.10: ok
    /usr/lib/x86_64-linux-gnu/libkrb5.so.3.3: ok
    /usr/lib/x86_64-linux-gnu/libkrb5support.so.0.1: ok
    /usr/lib/x86_64-linux-gnu/liblber-2.5.so.0.1.8: ok
    /usr/lib/x86_64-linux-gnu/libldap-2.5.so.0.1.8: ok
    /usr/lib/x86_64-linux-gnu/libnettle.so.8.6: ok
    /usr/lib/x86_64-linux-gnu/libnghttp2.so.14.24.1: ok
    /usr/lib/x86_64-linux-gnu/libp11-kit.so.0.3.0: ok
    /usr/lib/x86_64-linux-gnu/libpsl.so.5.3.4: ok
    /usr/lib/x86_64-linux-gnu/libresolv.so.2: ok
    /usr/lib/x86_64-linux-gnu/librtmp.so.1: ok
    /usr/lib/x86_64-linux-gnu/libsasl2.so.2.0.25: ok
    /usr/lib/x86_64-linux-gnu/libssh2.so.1.0.1: ok
    /usr/lib/x86_64-linux-gnu/libssl.so.3: ok
    /usr/lib/x86_64-linux-gnu/libtasn1.so.6.6.3: ok
    /usr/lib/x86_64-linux-gnu/libunistring.so.2.2.0: ok
    /usr/lib/x86_64-linux-gnu/libz.so.1.2.13: ok
    /usr/lib/x86_64-linux-gnu/libzstd.so.1.5.4: ok
  signals_handled: {SIGRT_1: ok}
  threads_started: ok
  endings: [{program: /usr/bin/curl, from_start: true, exit: 0}]
activity:
  - {programs: [/usr/bin/curl], user: 0, acts: {"starts /usr/bin/curl": ok, "reaches 192.0.2.53:53/udp": ok, "reaches api.shop.test:443/tcp": ok, "reaches cdn.assets.example:8080/tcp": ok, "looks-up api.shop.test": ok, "looks-up cdn.assets.example": ok, "writes /srv/out": ok, "calls clone3": ok, "calls socket": ok}}
builds:
  "example/feeds@1.0 example/curl": ["2ac7df61ddba82db85683753dea20ffee319341715001c3da7b41922c080d479"]
remarks:
  - {axis: capabilities, text: "No evidence shows file capabilities, and a program that carries one does not start once it is dropped. Add the output of `getcap -r /`, or the tar from `docker export`."}
directory_links:
  /var/run: /run
citations:
  files: [feeds.strace]
  activity: {"0 acts starts /usr/bin/curl": [1, "0:1 execve /usr/bin/curl"], "0 acts reaches 192.0.2.53:53/udp": [1, "0:534 sendmmsg 192.0.2.53:53 MSG_NOSIGNAL"], "0 acts reaches api.shop.test:443/tcp": [1, "0:566 connect 192.0.2.10:443"], "0 acts reaches cdn.assets.example:8080/tcp": [1, "0:773 connect 192.0.2.20:8080"], "0 acts looks-up api.shop.test": [1, "0:537 recvfrom api.shop.test"], "0 acts looks-up cdn.assets.example": [1, "0:716 recvfrom cdn.assets.example"], "0 acts writes /srv/out": [1, "0:647 openat /srv/out/orders.txt O_WRONLY|O_CREAT|O_TRUNC"], "0 acts calls clone3": [1, "0:468 clone3"], "0 acts calls socket": [1, "0:723 socket"]}
  calls: {access: [1, "0:4 access"], arch_prctl: [1, "0:273 arch_prctl"], bind: [1, "0:724 bind"], brk: [10, "0:2 brk"], clone3: [2, "0:468 clone3"], close: [76, "0:8 close"], connect: [11, "0:429 connect"], execve: [1, "0:1 execve"], exit: [2, "0:554 exit"], exit_group: [1, "0:806 exit_group"], fcntl: [15, "0:317 fcntl"], futex: [27, "0:322 futex"], geteuid: [1, "0:427 geteuid"], getpeername: [5, "0:574 getpeername"], getpid: [19, "0:577 getpid"], getrandom: [3, "0:312 getrandom"], getsockname: [10, "0:573 getsockname"], getsockopt: [2, "0:572 getsockopt"], ioctl: [6, "0:448 ioctl"], lseek: [3, "0:444 lseek"], madvise: [2, "0:551 madvise"], mmap: [154, "0:3 mmap"], mprotect: [36, "0:57 mprotect"], munmap: [3, "0:311 munmap"], newfstatat: [67, "0:6 newfstatat"], openat: [76, "0:5 openat"], poll: [23, "0:456 poll"], pread64: [2, "0:27 pread64"], prlimit64: [1, "0:310 prlimit64"], read: [47, "0:10 read"], recvfrom: [26, "0:537 recvfrom"], recvmsg: [2, "0:734 recvmsg"], rseq: [3, "0:276 rseq"], rt_sigaction: [59, "0:320 rt_sigaction"], rt_sigprocmask: [9, "0:464 rt_sigprocmask"], sendmmsg: [2, "0:534 sendmmsg"], sendto: [8, "0:542 sendto"], set_robust_list: [3, "0:275 set_robust_list"], set_tid_address: [1, "0:274 set_tid_address"], setsockopt: [10, "0:526 setsockopt"], socket: [12, "0:428 socket"], socketpair: [4, "0:449 socketpair"], sysinfo: [1, "0:353 sysinfo"], uname: [1, "0:510 uname"], write: [2, "0:654 write"]}
  egress: {"api.shop.test:443/tcp result": [1, "0:566 connect 192.0.2.10:443"], "cdn.assets.example:8080/tcp result": [1, "0:773 connect 192.0.2.20:8080"], "192.0.2.53:53/udp result": [4, "0:534 sendmmsg 192.0.2.53:53"]}
  life: {"programs /usr/bin/curl": [1, "0:1 execve"], "code_files /usr/bin/curl": [1, "0:1 execve"], "code_files /usr/lib/x86_64-linux-gnu/libbrotlicommon.so.1.0.9": [1, "0:224 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libbrotlidec.so.1.0.9": [1, "0:133 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libc.so.6": [1, "0:31 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libcom_err.so.2.1": [1, "0:200 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libcrypto.so.3": [1, "0:90 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libcurl.so.4.8.0": [1, "0:13 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libffi.so.8.1.2": [1, "0:266 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libgmp.so.10.4.1": [1, "0:175 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libgnutls.so.30.34.3": [1, "0:150 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libgssapi_krb5.so.2.2": [1, "0:99 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libhogweed.so.6.6": [1, "0:159 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libidn2.so.0.3.8": [1, "0:48 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libk5crypto.so.3.1": [1, "0:192 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libkeyutils.so.1.10": [1, "0:249 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libkrb5.so.3.3": [1, "0:183 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libkrb5support.so.0.1": [1, "0:208 mmap"], "code_files /usr/lib/x86_64-linux-gnu/liblber-2.5.so.0.1.8": [1, "0:117 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libldap-2.5.so.0.1.8": [1, "0:108 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libnettle.so.8.6": [1, "0:167 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libnghttp2.so.14.24.1": [1, "0:40 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libp11-kit.so.0.3.0": [1, "0:233 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libpsl.so.5.3.4": [1, "0:74 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libresolv.so.2": [1, "0:257 mmap"], "code_files /usr/lib/x86_64-linux-gnu/librtmp.so.1": [1, "0:58 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libsasl2.so.2.0.25": [1, "0:216 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libssh2.so.1.0.1": [1, "0:66 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libssl.so.3": [1, "0:82 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libtasn1.so.6.6.3": [1, "0:241 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libunistring.so.2.2.0": [1, "0:141 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libz.so.1.2.13": [1, "0:21 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libzstd.so.1.5.4": [1, "0:125 mmap"], "signals_handled SIGRT_1": [1, "0:463 rt_sigaction SIGRT_1"], threads_started: [2, "0:468 clone3"], "endings 0 place": [1, "0:806 exit_group"]}
  sockets: {AF_UNIX: [4, "0:428 socket"], AF_INET: [5, "0:522 socket"], AF_INET6: [2, "0:460 socket"], AF_NETLINK: [1, "0:723 socket"]}
  writes: {"/srv/out result": [2, "0:647 openat /srv/out/orders.txt", "0:788 openat /srv/out/logo.txt"]}
checksum: "f21f57514a38f0af694bab4a29972ae8b17960668af5dd97de8e17127aa3bf69"
