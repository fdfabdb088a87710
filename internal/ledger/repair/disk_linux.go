package repair

import "syscall"

const directFlag = syscall.O_DIRECT
