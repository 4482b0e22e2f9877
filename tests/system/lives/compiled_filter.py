"""Prints the calls that a seccomp profile lets run on one architecture, with every argument zero.

usage: compiled_filter.py PROFILE x86_64|aarch64

libseccomp compiles the profile as a runtime would, and the BPF that it makes is run here.
"""

import ctypes
import json
import struct
import sys
import tempfile
from pathlib import Path
from typing import Any

ALLOW, ERRNO = 0x7FFF0000, 0x00050000
OPERATORS = ["NE", "LT", "LE", "EQ", "GE", "GT", "MASKED_EQ"]
LOAD, AND, JUMP, EQUAL, ABOVE, AT_LEAST, RETURN = 0x20, 0x54, 0x05, 0x15, 0x25, 0x35, 0x06
HIGHEST_NUMBER = 512

library = ctypes.CDLL("libseccomp.so.2")
library.seccomp_init.restype = ctypes.c_void_p
library.seccomp_arch_resolve_name.restype = ctypes.c_uint32
library.seccomp_syscall_resolve_num_arch.restype = ctypes.c_char_p


def token(architecture: str) -> ctypes.c_uint32:
    name = architecture.removeprefix("SCMP_ARCH_").lower()
    return ctypes.c_uint32(library.seccomp_arch_resolve_name(name.encode()))


def action(name: str, error: int) -> int:
    return {"SCMP_ACT_ALLOW": ALLOW, "SCMP_ACT_ERRNO": ERRNO | error}[name]


def condition(test: dict[str, Any]) -> bytes:
    operator = OPERATORS.index(test["op"].removeprefix("SCMP_CMP_")) + 1
    return struct.pack("IIQQ", test["index"], operator, test["value"], test.get("valueTwo", 0))


def compile_filter(profile: dict[str, Any]) -> bytes:
    default = action(profile["defaultAction"], profile["defaultErrnoRet"])
    context = ctypes.c_void_p(library.seccomp_init(default))
    for architecture in profile["architectures"]:
        library.seccomp_arch_add(context, token(architecture))
    for rule in profile["syscalls"]:
        verdict = action(rule["action"], rule.get("errnoRet", 1))
        tests = [condition(test) for test in rule.get("args", [])]
        for name in rule["names"]:
            number = library.seccomp_syscall_resolve_name(name.encode())
            # As runtimes do, skip a call that is newer than the library.
            if number != -1 and library.seccomp_rule_add_array(
                context, verdict, number, len(tests), b"".join(tests)
            ):
                sys.exit(f"libseccomp refuses the rule for {name}")
    with tempfile.TemporaryFile() as file:
        library.seccomp_export_bpf(context, file.fileno())
        file.seek(0)
        return file.read()


def run(program: bytes, call: bytes) -> int:
    at = register = 0
    while True:
        code, if_so, if_not, operand = struct.unpack_from("HBBI", program, at * 8)
        at += 1
        if code == RETURN:
            return int(operand)
        if code == LOAD:
            (register,) = struct.unpack_from("I", call, operand)
        elif code == AND:
            register &= operand
        elif code == JUMP:
            at += operand
        else:
            holds = {EQUAL: register == operand, ABOVE: register > operand}
            at += if_so if {**holds, AT_LEAST: register >= operand}[code] else if_not


def main() -> None:
    program = compile_filter(json.loads(Path(sys.argv[1]).read_text()))
    architecture = token(sys.argv[2])
    for number in range(HIGHEST_NUMBER):
        name = library.seccomp_syscall_resolve_num_arch(architecture, number)
        if name and run(program, struct.pack("II56x", number, architecture.value)) == ALLOW:
            print(name.decode())


main()
