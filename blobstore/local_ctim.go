//go:build unix && !(darwin || freebsd || netbsd)

package blobstore

import "syscall"

func changeTime(st *syscall.Stat_t) *syscall.Timespec { return &st.Ctim }
