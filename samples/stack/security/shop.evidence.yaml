# What a workload's recordings show, written by `sandbox-harden distill`. Do not edit.
sandbox_harden_evidence: 1
read_as:
  versions: [2]
  users: [1000]
sources:
  - {name: shop.files.txt, kind: listing, sha256: "89b9ea61c73f6a1a83ae695a23ee666787e5c24558693c72b169fd99b8aa3aab", lines: 29, unread: 0}
  - {name: shop.strace, kind: strace, sha256: ac22832e9eef64deb2cf91e6b497941104bf372bcd1574a9b3a5669997a8f3e5, lines: 6884, unread: 0}
architecture: x86_64
user: 1000
group: 1000
settled: [seccomp, capabilities, egress, filesystem]
calls:
  accept4: ok
  access: failed
  arch_prctl: ok
  bind: ok
  brk: ok
  chdir: ok
  chown: ok
  clock_nanosleep: ok
  clone: ok
  close: ok
  connect: failed
  epoll_create1: ok
  execve: ok
  exit_group: ok
  fchmod: ok
  fcntl: ok
  futex: ok
  getcwd: ok
  getdents64: ok
  getegid: ok
  geteuid: ok
  getgid: ok
  getpeername: failed
  getpid: ok
  getppid: ok
  getrandom: ok
  getsockname: ok
  gettid: ok
  getuid: ok
  ioctl: ok
  kill: ok
  listen: ok
  lseek: ok
  mmap: ok
  mprotect: ok
  munmap: ok
  newfstatat: ok
  openat: ok
  pipe2: ok
  pread64: ok
  prlimit64: ok
  pselect6: ok
  read: ok
  readlink: ok
  recvfrom: ok
  rseq: ok
  rt_sigaction: ok
  rt_sigreturn: ok
  sendto: ok
  set_robust_list: ok
  set_tid_address: ok
  setgroups: failed
  setsockopt: ok
  setuid: ok
  socket: ok
  sysinfo: ok
  umask: ok
  uname: ok
  unlink: ok
  wait4: ok
  write: ok
sockets:
  AF_UNIX: ok
  AF_INET: ok
listeners:
  "127.0.0.1:8000/tcp": ok
writes:
  /tmp:
    result: ok
    targets: [/tmp]
    entries: {/tmp/nh_jyqgv: other, /tmp/wgunicorn-_266n_s9: other}
    writers: [1000]
    ownership: "0:0:1777"
  /var/lib/app:
    result: ok
    targets: [/var/lib/app]
    entries: {/var/lib/app/upload: in-place}
    leaves_files: true
    writers: [1000]
    ownership: "1000:1000:755"
  /var/log/app:
    result: ok
    targets: [/var/log/app]
    entries: {/var/log/app/access.log: in-place, /var/log/app/error.log: in-place}
    leaves_files: true
    writers: [1000]
    ownership: "1000:1000:755"
life:
  programs: {/usr/bin/gunicorn: ok}
  code_files:
    /usr/bin/gunicorn: ok
    /usr/lib/python3.11/lib-dynload/_bz2.cpython-311-x86_64-linux-gnu.so: ok
    /usr/lib/python3.11/lib-dynload/_contextvars.cpython-311-x86_64-linux-gnu.so: ok
    /usr/lib/python3.11/lib-dynload/_decimal.cpython-311-x86_64-linux-gnu.so: ok
    /usr/lib/python3.11/lib-dynload/_hashlib.cpython-311-x86_64-linux-gnu.so: ok
    /usr/lib/python3.11/lib-dynload/_json.cpython-311-x86_64-linux-gnu.so: ok
    /usr/lib/python3.11/lib-dynload/_lzma.cpython-311-x86_64-linux-gnu.so: ok
    /usr/lib/python3.11/lib-dynload/_queue.cpython-311-x86_64-linux-gnu.so: ok
    /usr/lib/python3.11/lib-dynload/_ssl.cpython-311-x86_64-linux-gnu.so: ok
    /usr/lib/python3.11/lib-dynload/_typing.cpython-311-x86_64-linux-gnu.so: ok
    /usr/lib/python3.11/lib-dynload/_uuid.cpython-311-x86_64-linux-gnu.so: ok
    /usr/lib/python3/dist-packages/markupsafe/_speedups.cpython-311-x86_64-linux-gnu.so: ok
    /usr/lib/x86_64-linux-gnu/libbz2.so.1.0.4: ok
    /usr/lib/x86_64-linux-gnu/libc.so.6: ok
    /usr/lib/x86_64-linux-gnu/libcrypto.so.3: ok
    /usr/lib/x86_64-linux-gnu/libexpat.so.1.8.10: ok
    /usr/lib/x86_64-linux-gnu/liblzma.so.5.4.1: ok
    /usr/lib/x86_64-linux-gnu/libm.so.6: ok
    /usr/lib/x86_64-linux-gnu/libssl.so.3: ok
    /usr/lib/x86_64-linux-gnu/libuuid.so.1.3.0: ok
    /usr/lib/x86_64-linux-gnu/libz.so.1.2.13: ok
  signals_handled:
    SIGHUP: ok
    SIGINT: ok
    SIGQUIT: ok
    SIGABRT: ok
    SIGUSR1: ok
    SIGUSR2: ok
    SIGTERM: ok
    SIGCHLD: ok
    SIGTTIN: ok
    SIGTTOU: ok
    SIGWINCH: ok
  signals_received: {SIGTERM: ok, SIGCHLD: ok}
  processes_started: ok
  listened: ok
  clients: ok
  endings: [{program: /usr/bin/gunicorn, from_start: true, exit: 0, stop_signal: SIGTERM}]
activity:
  - {programs: [/usr/bin/gunicorn], user: 1000, acts: {"starts /usr/bin/gunicorn": ok, "listens 127.0.0.1:8000/tcp": ok, "writes /tmp": ok, "writes /var/log/app": ok}}
  - {programs: [/usr/bin/gunicorn], user: 1000, serving: true, acts: {"writes /tmp": ok, "writes /var/lib/app": ok}}
builds:
  "example/shop@1.0 example/gunicorn": [ac22832e9eef64deb2cf91e6b497941104bf372bcd1574a9b3a5669997a8f3e5]
remarks:
  - {axis: capabilities, text: "A call that would have set its supplementary groups (CAP_SETGID) only ever failed (EPERM), so it is not granted. That is how a sandbox denies it: if the workload needs it, state it under `needs` or record again without that limit."}
  - {axis: capabilities, text: "No evidence shows file capabilities, and a program that carries one does not start once it is dropped. Add the output of `getcap -r /`, or the tar from `docker export`."}
directory_links:
  /var/run: /run
citations:
  files: [shop.strace]
  activity: {"0 acts starts /usr/bin/gunicorn": [1, "0:1 execve /usr/bin/gunicorn"], "0 acts listens 127.0.0.1:8000/tcp": [1, "0:6656 listen 127.0.0.1:8000/tcp"], "0 acts writes /tmp": [1, "0:6666 openat /tmp/nh_jyqgv O_RDWR|O_CREAT|O_EXCL|O_NOFOLLOW|O_CLOEXEC"], "0 acts writes /var/log/app": [1, "0:4760 openat /var/log/app/error.log O_WRONLY|O_CREAT|O_APPEND|O_CLOEXEC"], "1 acts writes /tmp": [1, "0:6788 fchmod /tmp/wgunicorn-_266n_s9"], "1 acts writes /var/lib/app": [1, "0:6801 openat /var/lib/app/upload O_WRONLY|O_CREAT|O_TRUNC|O_CLOEXEC"]}
  calls: {accept4: [4, "0:6775 accept4"], access: [1, "0:4 access"], arch_prctl: [1, "0:45 arch_prctl"], bind: [1, "0:6653 bind"], brk: [56, "0:2 brk"], chdir: [2, "0:4646 chdir"], chown: [2, "0:4773 chown"], clock_nanosleep: [6, "0:6683 clock_nanosleep"], clone: [1, "0:6678 clone"], close: [593, "0:8 close"], connect: [4, "0:6689 connect"], epoll_create1: [1, "0:1122 epoll_create1"], execve: [1, "0:1 execve"], exit_group: [2, "0:6857 exit_group"], fchmod: [6, "0:6774 fchmod"], fcntl: [37, "0:115 fcntl"], futex: [18, "0:71 futex"], getcwd: [4, "0:4535 getcwd"], getdents64: [330, "0:106 getdents64"], getegid: [3, "0:241 getegid"], geteuid: [3, "0:239 geteuid"], getgid: [2, "0:242 getgid"], getpeername: [1, "0:6850 getpeername"], getpid: [16, "0:6623 getpid"], getppid: [2, "0:6790 getppid"], getrandom: [7, "0:57 getrandom"], getsockname: [7, "0:6657 getsockname"], gettid: [3, "0:73 gettid"], getuid: [1, "0:240 getuid"], ioctl: [463, "0:117 ioctl"], kill: [1, "0:6828 kill"], listen: [1, "0:6656 listen"], lseek: [775, "0:118 lseek"], mmap: [141, "0:3 mmap"], mprotect: [22, "0:49 mprotect"], munmap: [37, "0:56 munmap"], newfstatat: [2735, "0:6 newfstatat"], openat: [594, "0:5 openat"], pipe2: [2, "0:6626 pipe2"], pread64: [2, "0:35 pread64"], prlimit64: [1, "0:55 prlimit64"], pselect6: [3, "0:6792 pselect6"], read: [816, "0:10 read"], readlink: [7, "0:81 readlink"], recvfrom: [2, "0:6780 recvfrom"], rseq: [1, "0:48 rseq"], rt_sigaction: [112, "0:155 rt_sigaction"], rt_sigreturn: [3, "0:6821 rt_sigreturn"], sendto: [4, "0:6782 sendto"], set_robust_list: [2, "0:47 set_robust_list"], set_tid_address: [1, "0:46 set_tid_address"], setgroups: [2, "0:6708 setgroups"], setsockopt: [2, "0:6651 setsockopt"], setuid: [1, "0:6733 setuid"], socket: [5, "0:6650 socket"], sysinfo: [1, "0:95 sysinfo"], umask: [2, "0:6662 umask"], uname: [2, "0:2744 uname"], unlink: [2, "0:6669 unlink"], wait4: [2, "0:6862 wait4"], write: [14, "0:6624 write"]}
  life: {"programs /usr/bin/gunicorn": [1, "0:1 execve"], "code_files /usr/bin/gunicorn": [1, "0:1 execve"], "code_files /usr/lib/python3.11/lib-dynload/_bz2.cpython-311-x86_64-linux-gnu.so": [1, "0:867 mmap"], "code_files /usr/lib/python3.11/lib-dynload/_contextvars.cpython-311-x86_64-linux-gnu.so": [1, "0:5428 mmap"], "code_files /usr/lib/python3.11/lib-dynload/_decimal.cpython-311-x86_64-linux-gnu.so": [1, "0:5943 mmap"], "code_files /usr/lib/python3.11/lib-dynload/_hashlib.cpython-311-x86_64-linux-gnu.so": [1, "0:5162 mmap"], "code_files /usr/lib/python3.11/lib-dynload/_json.cpython-311-x86_64-linux-gnu.so": [1, "0:5083 mmap"], "code_files /usr/lib/python3.11/lib-dynload/_lzma.cpython-311-x86_64-linux-gnu.so": [1, "0:913 mmap"], "code_files /usr/lib/python3.11/lib-dynload/_queue.cpython-311-x86_64-linux-gnu.so": [1, "0:2149 mmap"], "code_files /usr/lib/python3.11/lib-dynload/_ssl.cpython-311-x86_64-linux-gnu.so": [1, "0:4460 mmap"], "code_files /usr/lib/python3.11/lib-dynload/_typing.cpython-311-x86_64-linux-gnu.so": [1, "0:1384 mmap"], "code_files /usr/lib/python3.11/lib-dynload/_uuid.cpython-311-x86_64-linux-gnu.so": [1, "0:5971 mmap"], "code_files /usr/lib/python3/dist-packages/markupsafe/_speedups.cpython-311-x86_64-linux-gnu.so": [1, "0:4998 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libbz2.so.1.0.4": [1, "0:879 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libc.so.6": [1, "0:39 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libcrypto.so.3": [1, "0:4480 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libexpat.so.1.8.10": [1, "0:29 mmap"], "code_files /usr/lib/x86_64-linux-gnu/liblzma.so.5.4.1": [1, "0:925 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libm.so.6": [1, "0:13 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libssl.so.3": [1, "0:4472 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libuuid.so.1.3.0": [1, "0:5983 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libz.so.1.2.13": [1, "0:21 mmap"], "signals_handled SIGHUP": [1, "0:6639 rt_sigaction SIGHUP"], "signals_handled SIGINT": [3, "0:219 rt_sigaction SIGINT"], "signals_handled SIGQUIT": [2, "0:6640 rt_sigaction SIGQUIT"], "signals_handled SIGABRT": [1, "0:6766 rt_sigaction SIGABRT"], "signals_handled SIGUSR1": [3, "0:6645 rt_sigaction SIGUSR1"], "signals_handled SIGUSR2": [1, "0:6646 rt_sigaction SIGUSR2"], "signals_handled SIGTERM": [3, "0:6642 rt_sigaction SIGTERM"], "signals_handled SIGCHLD": [1, "0:6648 rt_sigaction SIGCHLD"], "signals_handled SIGTTIN": [1, "0:6643 rt_sigaction SIGTTIN"], "signals_handled SIGTTOU": [1, "0:6644 rt_sigaction SIGTTOU"], "signals_handled SIGWINCH": [2, "0:6647 rt_sigaction SIGWINCH"], "signals_received SIGTERM": [2, "0:6820 - SIGTERM"], "signals_received SIGCHLD": [1, "0:6860 - SIGCHLD"], processes_started: [1, "0:6678 clone"], listened: [1, "0:6656 listen"], clients: [2, "0:6775 accept4"], "endings 0 place": [1, "0:6883 exit_group"]}
  listeners: {"127.0.0.1:8000/tcp": [1, "0:6656 listen 127.0.0.1:8000"]}
  remarks: {0: [2, "0:6708 setgroups"]}
  sockets: {AF_UNIX: [4, "0:6688 socket"], AF_INET: [1, "0:6650 socket"]}
  writes: {"/tmp result": [10, "0:6666 openat /tmp/nh_jyqgv", "0:6672 openat /tmp/wgunicorn-_266n_s9"], "/var/lib/app result": [1, "0:6801 openat /var/lib/app/upload"], "/var/log/app result": [6, "0:4760 openat /var/log/app/error.log", "0:4774 openat /var/log/app/access.log"]}
checksum: "eccb5fe0e3dba72cd8086c323953451f546be27c53914670a12cf70a154270fb"
