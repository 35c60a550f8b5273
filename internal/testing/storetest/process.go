package storetest

import (
	"bytes"
	"fmt"
	"net"
	"os/exec"
	"time"
)

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// startServer runs cmd until stop is called. It returns once a GET of probe is answered with status.
func startServer(cmd *exec.Cmd, probe string, status int) (stop func(), err error) {
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	stop = func() {
		_ = cmd.Process.Kill()
		<-exited
	}
	client, deadline := unpooledClient(), time.After(time.Minute)
	for {
		if resp, err := client.Get(probe); err == nil {
			_ = resp.Body.Close()
			if resp.StatusCode == status {
				return stop, nil
			}
		}
		select {
		case <-exited:
			return nil, fmt.Errorf("it exited\n%s", &output)
		case <-deadline:
			stop()
			return nil, fmt.Errorf("it was not ready after a minute\n%s", &output)
		case <-time.After(25 * time.Millisecond):
		}
	}
}
