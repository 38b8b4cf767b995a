"""Confines itself with Landlock and becomes a command. It runs as a script: RULES_AS_JSON COMMAND..."""

import ctypes
import json
import os
import stat
import struct
import sys

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
PATH_RULE, PORT_RULE = 1, 2
PR_SET_NO_NEW_PRIVS, PR_CAPBSET_DROP = 38, 24
LOWEST_ABI = 4  # the first that can refuse a connection

EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, TRUNCATE, IOCTL_DEV, RESOLVE_UNIX = (1 << n for n in (0, 1, 2, 3, 14, 15, 16))
RIGHTS_OF_LOWEST_ABI = (1 << 15) - 1
MAKE_DEVICES = 1 << 6 | 1 << 11
FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL_DEV | RESOLVE_UNIX
RIGHTS = {"list": READ_DIR, "read": EXECUTE | READ_FILE | READ_DIR, "write": ~MAKE_DEVICES}
TCP, UDP = 0b0011, 0b1100
SIGNALS_AND_ABSTRACT_SOCKETS = 0b11

libc = ctypes.CDLL(None, use_errno=True)


def main() -> None:
    paths, ports = json.loads(sys.argv[1])
    abi = libc.syscall(CREATE_RULESET, None, ctypes.c_long(0), 1)
    if abi < LOWEST_ABI:
        sys.exit("it needs Linux 6.7 or later, with Landlock turned on")
    handled = RIGHTS_OF_LOWEST_ABI | (IOCTL_DEV if abi >= 5 else 0) | (RESOLVE_UNIX if abi >= 9 else 0)
    network = TCP | (UDP if abi >= 10 else 0)
    scopes = SIGNALS_AND_ABSTRACT_SOCKETS if abi >= 6 else 0
    attributes = struct.pack("3Q", handled, network, scopes)
    ruleset = syscall(CREATE_RULESET, attributes, len(attributes), 0)
    for path, access in paths:
        if os.path.exists(path):
            target = os.open(path, os.O_PATH)
            possible = handled if stat.S_ISDIR(os.fstat(target).st_mode) else handled & FILE_RIGHTS
            syscall(ADD_RULE, ruleset, PATH_RULE, struct.pack("=Qi", RIGHTS[access] & possible, target), 0)
            os.close(target)
    for port in ports:
        syscall(ADD_RULE, ruleset, PORT_RULE, struct.pack("2Q", TCP, port), 0)
    for capability in range(64):  # so that root has none after the exec. Others have none to drop
        libc.prctl(PR_CAPBSET_DROP, capability, 0, 0, 0)
    libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    syscall(RESTRICT_SELF, ruleset, 0)
    os.execv(sys.argv[2], sys.argv[2:])


def syscall(*arguments: int | bytes) -> int:
    result: int = libc.syscall(*(ctypes.c_long(one) if isinstance(one, int) else one for one in arguments))
    if result < 0:
        sys.exit(os.strerror(ctypes.get_errno()))
    return result


if __name__ == "__main__":
    main()
